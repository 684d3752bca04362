url: ${{ params.repository_url }}
token: ${{ params.token }}
