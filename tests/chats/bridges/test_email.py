"""Mail as real services take it: over TLS, after a login."""

import pytest

from chats.bridges.models import Delivery
from tests.support.listeners import Mailbox
from tests.support.network import Authority
from tests.support.waiting import eventually

both_schemes = pytest.mark.parametrize("scheme", ["smtp+tls", "smtps"])


@pytest.fixture
def authority(tmp_path, monkeypatch):
    authority = Authority(tmp_path)
    monkeypatch.setenv("SSL_CERT_FILE", str(authority.file))
    return authority


def attempt(admin, url, password="open sesame"):
    """The delivery of a test, after its first attempt."""
    fields = {"url": url, "username": "primer", "secret": password, "sender": "primer@example.com"}
    admin.create("bridges/", id="mail", kind="email", recipients=["team@example.com"], **fields)
    admin.api.post("bridges/mail/test/")
    return eventually(Delivery.objects.filter(status__in=["delivered", "failed", "retrying"]).first)


@both_schemes
@pytest.mark.parametrize("password", ["open sesame", "sésame öffne dich"])
def test_a_mail_is_sent_after_a_login_over_tls(admin, authority, scheme, password):
    with Mailbox(scheme, authority.server_context(), login=("primer", password)) as mailbox:
        assert attempt(admin, mailbox.url, password).status == "delivered"
        assert "It works" in mailbox.to("team@example.com").get_content()
        assert mailbox.logins == [("primer", password)]


@both_schemes
def test_a_wrong_password_fails_at_once_and_is_not_shown(admin, authority, scheme):
    with Mailbox(scheme, authority.server_context(), login=("primer", "another")) as mailbox:
        delivery = attempt(admin, mailbox.url)
    assert (delivery.status, mailbox.mails) == ("failed", [])
    assert delivery.error == "The mail server answered 535 [hidden] is wrong. Check the username and password."


@both_schemes
@pytest.mark.parametrize(
    ("flaw", "cause"), [("stranger", "local issuer"), ("name", "mismatch"), ("expired", "has expired")]
)
def test_a_bad_certificate_gets_neither_the_login_nor_the_mail(admin, authority, tmp_path, scheme, flaw, cause):
    signer = Authority(tmp_path / "stranger") if flaw == "stranger" else authority
    context = signer.server_context(**{"name": {"names": ["mail.example.com"]}, "expired": {"days": -1}}.get(flaw, {}))
    with Mailbox(scheme, context, login=("primer", "open sesame")) as mailbox:
        delivery = attempt(admin, mailbox.url)
    assert (delivery.status, mailbox.logins, mailbox.mails) == ("retrying", [], [])
    assert delivery.error.startswith("The mail server's certificate is not trusted") and cause in delivery.error


@both_schemes
def test_a_server_without_tls_gets_no_login(admin, scheme):
    with Mailbox(login=("primer", "open sesame")) as mailbox:
        delivery = attempt(admin, mailbox.url.replace("smtp", scheme))
    assert (mailbox.logins, mailbox.mails) == ([], [])
    assert "smtp+tls:// is for STARTTLS" in delivery.error
