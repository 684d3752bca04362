toolset: orders
tool: refund_order
rules:
  - when: args.body.amount <= ${{ params.refund_limit }}
    action: allow
otherwise: ask
approver_groups: [finance]
