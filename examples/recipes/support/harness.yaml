id: support
description: Looks up orders and refunds them through a REST API. A large refund waits for someone in Finance.
parameters:
  provider:
    kind: provider
  model:
    kind: model
    description: One that can call tools.
  spec_url:
    description: The address of your order system's OpenAPI spec. For a sample shop, run "python shop.py" in the recipe's folder, which prints one.
  api_key:
    kind: secret
    description: It is sent as a bearer token. The sample shop takes any.
  refund_limit:
    default: "100"
    description: The largest refund that needs no approval, as a plain number such as 1000 or 99.50.
