kind: openapi
base_url: ${{ params.api_url }}
headers:
  Authorization: Bearer ${{ params.token }}
spec: |
  openapi: 3.1.0
  info: {title: The one call that triage makes, version: "1"}
  paths:
    /issues/{number}/labels:
      post:
        operationId: add_labels
        parameters:
          - {name: number, in: path, required: true, schema: {type: integer}}
        requestBody:
          required: true
          content:
            application/json:
              schema:
                type: object
                properties:
                  labels: {type: array, items: {type: string}}
