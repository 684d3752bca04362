kind: openapi
spec_url: ${{ params.spec_url }}
headers:
  Authorization: Bearer ${{ params.api_key }}
send_identity: true
