toolset: orders
tool: refund_order
rules:
  - when: args.body.amount <= ${{ params.refund_limit }}
    action: allow
  - when: args.body.amount > ${{ params.refund_limit }}
    action: ask
    reason: The refund is over the limit of ${{ params.refund_limit }}.
otherwise: ask
approver_groups: [finance]
