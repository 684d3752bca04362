"""The MCP SDK's OAuth client, set up for one toolset. It serves REST APIs too. Import it on first use: it is slow."""

from dataclasses import replace
from functools import partial

import httpx2
from mcp.client.oauth import (
    AuthContext,
    AuthorizationRequiredError,
    AuthorizationServerMetadata,
    OAuthApp,
    OAuthError,
    PreRegistrationRequiredError,
    RegisteredClient,
    ServerSettings,
    UserAuth,
    client_credentials,
)

from primer_site.core.outbound.settings import tls_context
from toolsets.credentials.client_metadata import document_url
from toolsets.credentials.issuers import FIRST_ISSUER, stated_issuer
from toolsets.credentials.oauth_store import Store
from toolsets.servers.server import OAuthClient, Server, ServerError, SignInNeeded

SCOPES_WANTED_FOR_SECONDS = 7 * 24 * 3600


def owner_of(server: Server) -> str:
    """Whose the tokens are. A toolset's id holds no colon."""
    return server.toolset_id if server.user_id is None else f"user:{server.user_id}"


def app_for(server: Server, redirect_uri: str | None = None) -> OAuthApp:
    return OAuthApp(
        "primer",
        store=Store(server.toolset_id, server.user_id),
        client_metadata_url=document_url(server.toolset_id),
        server_settings=partial(_settings, server, redirect_uri),
        http_client_factory=lambda: httpx2.AsyncClient(verify=tls_context()),
    )


def auth_for(server: Server, redirect_uri: str | None = None) -> UserAuth:
    if not (url := server.spec.endpoints.base_url if server.spec else server.url):
        raise OAuthError("The API's address is not known until its spec has been read. Give its base URL")
    return app_for(server, redirect_uri).auth(url, user_id=owner_of(server))


async def explain(error: OAuthError, server: Server) -> ServerError:
    if isinstance(error, PreRegistrationRequiredError):
        return ServerError(
            f"{error.issuer} does not let clients register themselves. An admin must register primer there with the "
            f"redirect URI {error.redirect_uri}, and give this toolset the client's ID and secret."
        )
    if not isinstance(error, AuthorizationRequiredError) or server.oauth.is_machine:
        return ServerError(server.scrub(f"{error}."))
    if error.challenge and error.challenge.insufficient_scope:
        store, key = _scopes_note(server)
        wanted = " ".join(error.challenge.scopes)
        await store.compare_and_set(key, await store.get(key), wanted, SCOPES_WANTED_FOR_SECONDS)
    return SignInNeeded(server.scrub(f"{error}. An admin must choose Connect again."))


async def scopes_wanted(server: Server) -> list[str]:
    """Those for which the server last refused a call. The next sign-in asks for them too."""
    store, key = _scopes_note(server)
    return (await store.get(key) or "").split()


def _scopes_note(server: Server) -> tuple[Store, str]:
    return Store(server.toolset_id, server.user_id), f"scopes/{owner_of(server)}"


async def _settings(server: Server, redirect_uri: str | None, context: AuthContext) -> ServerSettings:
    client = server.oauth
    try:
        if server.spec:
            settings = _for_rest_api(server, context)
        else:
            registered = _registered(client, client.issuer or await _first_issuer(server)) if client.id else None
            settings = ServerSettings(client=registered, issuer=client.issuer or None)
        scopes = client.scopes or (() if client.is_machine else None)
        grant = client_credentials if client.is_machine else None
        return replace(settings, redirect_uri=redirect_uri, scopes=scopes, grant=grant)
    except ValueError as error:
        raise OAuthError(f"The toolset's OAuth settings cannot be used: {str(error).splitlines()[0]}") from None


def _for_rest_api(server: Server, context: AuthContext) -> ServerSettings:
    """A REST API names its endpoints in its spec, and knows nothing of MCP's discovery or `resource`."""
    assert server.spec
    endpoints, client = server.spec.endpoints, server.oauth
    if not endpoints.token_url:
        raise OAuthError("The spec names no OAuth token URL. Give one in the toolset's settings")
    issuer = stated_issuer(server)
    metadata = AuthorizationServerMetadata(
        issuer=issuer, token_endpoint=endpoints.token_url, authorization_endpoint=endpoints.authorization_url or None
    )
    return ServerSettings(
        client=_registered(client, issuer, metadata),
        authorization_params={"resource": None},
        token_params={"resource": None},
        assume_pkce_support=True,
        allow_insecure_http=context.server_url.startswith("http://"),
    )


def _registered(
    client: OAuthClient, issuer: str, metadata: AuthorizationServerMetadata | None = None
) -> RegisteredClient:
    return RegisteredClient(issuer=issuer, client_id=client.id, client_secret=client.secret or None, metadata=metadata)


async def _first_issuer(server: Server) -> str:
    """The one that the server named first is kept, so that it cannot later have the secret sent somewhere else."""
    store = Store(server.toolset_id)
    if await store.get(FIRST_ISSUER) is None:
        discovery = await auth_for(replace(server.shared, oauth=OAuthClient())).discover()
        await store.compare_and_set(FIRST_ISSUER, None, discovery.authorization_server.issuer, None)
    return await store.get(FIRST_ISSUER) or ""
