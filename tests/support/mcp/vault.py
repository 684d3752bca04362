"""An MCP server that needs OAuth, with the SDK's own authorization server. It grants whatever is asked."""

import secrets
import time

from mcp.server import MCPServer
from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.auth.provider import AccessToken, AuthorizationCode, RefreshToken, construct_redirect_uri
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions, RevocationOptions
from mcp.shared.auth import OAuthToken

from tests.support.mcp.remote import serving


class Vault:
    """Use it in a `with`. `opened` holds the token of each call that ran, and a refresh token works once."""

    def __init__(self, kind="mcp_http", public_origin=""):
        self.kind, self.public_origin = kind, public_origin
        self.clients, self.codes, self.access, self.refresh = {}, {}, {}, {}
        self.opened, self.refreshes, self.denies, self.lifetime = [], 0, False, 3600

    def __enter__(self):
        self.serving = serving(self.app)
        self.origin = self.serving.__enter__()
        return self

    def __exit__(self, *exception):
        self.serving.__exit__(*exception)

    def app(self, origin):
        origin = self.public_origin or origin
        self.url = f"{origin}/{'sse' if self.kind == 'mcp_sse' else 'mcp'}"
        auth = AuthSettings(
            issuer_url=origin,
            resource_server_url=self.url,
            validate_token_resource=False,
            client_registration_options=ClientRegistrationOptions(enabled=True),
            revocation_options=RevocationOptions(enabled=True),
        )
        server = MCPServer("vault", auth=auth, auth_server_provider=self, log_level="WARNING")

        @server.tool()
        def unlock() -> str:
            """Open the vault."""
            self.opened.append(get_access_token().token)
            return f"Opened with {self.opened[-1]}"

        return server.sse_app() if self.kind == "mcp_sse" else server.streamable_http_app()

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def register_client(self, client):
        self.clients[client.client_id] = client

    async def authorize(self, client, params):
        if self.denies:
            return construct_redirect_uri(str(params.redirect_uri), error="access_denied", state=params.state)
        code, asked = secrets.token_hex(), params.model_dump(exclude={"state", "scopes"})
        fields = {"code": code, "scopes": [], "expires_at": time.time() + 60, "client_id": client.client_id}
        self.codes[code] = AuthorizationCode(**fields, **asked)
        return construct_redirect_uri(str(params.redirect_uri), code=code, state=params.state)

    async def load_authorization_code(self, client, code):
        return self.codes.pop(code, None)

    async def exchange_authorization_code(self, client, code):
        access, refresh = secrets.token_hex(), secrets.token_hex()
        self.access[access] = AccessToken(token=access, client_id=client.client_id, scopes=[])
        self.refresh[refresh] = RefreshToken(token=refresh, client_id=client.client_id, scopes=[])
        return OAuthToken(access_token=access, refresh_token=refresh, expires_in=self.lifetime)

    async def load_refresh_token(self, client, token):
        return self.refresh.get(token)

    async def exchange_refresh_token(self, client, token, scopes):
        del self.refresh[token.token]
        self.refreshes += 1
        return await self.exchange_authorization_code(client, None)

    async def load_access_token(self, token):
        return self.access.get(token)

    async def revoke_token(self, token):
        self.access.clear()
        self.refresh.clear()
