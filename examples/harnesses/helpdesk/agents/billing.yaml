description: Explains invoices, charges and refunds
provider: ${{ params.provider }}
model: ${{ params.model }}
system_prompt: |
  Draft a short, polite reply to the customer. Promise no refund.
