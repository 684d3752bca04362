"""Which authorization server a client that an admin registered belongs to."""

import hashlib

from django.urls import reverse
from yarl import URL

from toolsets.models import OAuthRecord
from toolsets.servers.server import Server

# The key of the note that holds the one which an MCP server named first.
FIRST_ISSUER = "issuer"


def stated_issuer(server: Server) -> str:
    token_url = server.spec.endpoints.token_url if server.spec else ""
    return server.oauth.issuer or (token_url and str(URL(token_url).origin()))


def redirect_path(server: Server) -> str:
    """Where that server sends a browser back, or "" while it is not known."""
    noted = OAuthRecord.objects.filter(toolset=server.toolset_id, key=FIRST_ISSUER).values_list("value", flat=True)
    if not server.oauth.id or not (issuer := stated_issuer(server) or noted.first()):
        return ""
    # As the SDK's `issuer_hash`, which it promises never to change. A web process does not import the SDK.
    mark = hashlib.sha256(issuer.rstrip("/").encode()).hexdigest()[:32]
    return reverse("toolsets:oauth_callback", args=[server.toolset_id, mark])
