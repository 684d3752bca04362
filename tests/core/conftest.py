import pytest

from primer_site.core.accounts import sso
from tests.support.identity import CLIENT_ID, CLIENT_SECRET, IdentityProvider


@pytest.fixture
def provider(settings):
    with IdentityProvider() as provider:
        settings.PRIMER_OIDC_ISSUER = provider.issuer
        settings.PRIMER_OIDC_CLIENT_ID, settings.PRIMER_OIDC_CLIENT_SECRET = CLIENT_ID, CLIENT_SECRET
        yield provider
        provider.shutdown()
    # The next provider may get the same port, and has another key.
    sso._client.cache_clear()


@pytest.fixture
def sign_in(nobody, provider):
    def as_subject(subject, next_page="/chats/", **claims):
        nobody.cookies.clear()
        provider.claims = {"sub": subject} | claims
        at_provider = nobody.get(nobody.get("/login/sso/", params={"next": next_page}).headers["Location"])
        return nobody.get(at_provider.headers["Location"])

    return as_subject
