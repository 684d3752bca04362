"""The kinds of stored toolset, and the fields that each has."""

from django.db import models


class Kind(models.TextChoices):
    STDIO = "mcp_stdio", "Command (stdio)"
    HTTP = "mcp_http", "URL (streamable HTTP)"
    SSE = "mcp_sse", "URL (older SSE transport)"
    OPENAPI = "openapi", "REST API (OpenAPI)"


class Credentials(models.TextChoices):
    SHARED = "shared", "One account for everyone"
    PER_USER = "per_user", "Each user's own"


class Grant(models.TextChoices):
    AUTHORIZATION_CODE = "authorization_code", "A person signs in"
    CLIENT_CREDENTIALS = "client_credentials", "Client credentials"


OAUTH_FIELDS = ("oauth_grant", "oauth_client_id", "oauth_client_secret", "oauth_scopes", "oauth_issuer")
OAUTH_ENDPOINTS = ("oauth_authorization_url", "oauth_token_url")
KIND_FIELDS = {
    Kind.STDIO: ("command", "args", "env"),
    Kind.HTTP: ("url", "headers", *OAUTH_FIELDS),
    Kind.SSE: ("url", "headers", *OAUTH_FIELDS),
    Kind.OPENAPI: ("spec_url", "spec", "base_url", "headers", *OAUTH_FIELDS, *OAUTH_ENDPOINTS),
}
# Each maps names to values, of which some are secrets.
SETTING_FIELDS = ("env", "headers")
URL_FIELDS = ("url", "spec_url", "base_url", "oauth_issuer", *OAUTH_ENDPOINTS)
