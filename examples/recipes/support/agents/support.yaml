name: Support
description: Finds an order, and refunds it.
provider: ${{ params.provider }}
model: ${{ params.model }}
tools: [orders__get_order, orders__refund_order]
starters:
  - Where is order A17?
  - Order B42 arrived broken. Refund it in full.
system_prompt:
  - >-
    You help the support team with orders. Look an order up before you refund it, and never refund more than is left of
    what was paid. Never split a refund into smaller ones. If a refund is rejected, give the reason and do not try again.
