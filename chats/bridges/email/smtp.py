"""Plain-text mail, through the bridge's own SMTP server."""

import asyncio
import smtplib
import ssl
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from django.core.mail import EmailMessage
from django.core.mail.backends.smtp import EmailBackend
from django.utils.encoding import punycode
from yarl import URL

from chats.bridges import limits
from chats.bridges.failures import NotDelivered
from chats.bridges.models import SMTP_PORTS, Delivery

SCHEME_ADVICE = "Check the URL: smtp+tls:// is for STARTTLS, usually on port 587, and smtps:// for port 465."

# Threads of its own, so that a mail server that hangs holds up no tool.
_threads = ThreadPoolExecutor(2 * limits.MAX_AT_ONCE, thread_name_prefix="mail")


async def send(delivery: Delivery) -> str:
    try:
        await asyncio.get_running_loop().run_in_executor(_threads, _send, delivery)
    except smtplib.SMTPRecipientsRefused as error:
        raise _refusal(*next(iter(error.recipients.values()))) from None
    except smtplib.SMTPAuthenticationError as error:
        advice = "Check the username and password." if error.smtp_code >= 500 else ""
        raise _refusal(error.smtp_code, error.smtp_error, advice) from None
    except smtplib.SMTPResponseException as error:
        raise _refusal(error.smtp_code, error.smtp_error) from None
    except smtplib.SMTPNotSupportedError as error:
        raise NotDelivered(f"{error} {SCHEME_ADVICE}", final=True) from None
    except ssl.SSLCertVerificationError as error:
        advice = "Check the host name. For a private authority, set SSL_CERT_FILE."
        raise NotDelivered(f"The mail server's certificate is not trusted: {error.verify_message}. {advice}") from None
    except ssl.SSLError as error:
        raise NotDelivered(f"TLS could not be set up ({error.reason}). {SCHEME_ADVICE}") from None
    return ""


def _send(delivery: Delivery) -> None:
    bridge, url = delivery.bridge, URL(delivery.bridge.url)
    server = EmailBackend(
        host=url.raw_host,
        port=url.explicit_port or SMTP_PORTS[url.scheme],
        username="",
        password="",
        use_tls=url.scheme == "smtp+tls",
        use_ssl=url.scheme == "smtps",
        timeout=limits.SEND_SECONDS,
    )
    headers = {
        "Message-ID": f"<{delivery.reference}@{punycode(bridge.sender.rpartition('@')[2])}>",
        "Auto-Submitted": "auto-generated",
    }
    subject = " ".join(delivery.payload["subject"].split())[:200]
    message = EmailMessage(subject, delivery.payload["body"], bridge.sender, [delivery.to], headers=headers)
    with server:
        if bridge.username and bridge.secret:
            _log_in(server.connection, bridge.username, bridge.secret)
        server.send_messages([message])


def _log_in(connection: Any, username: str, password: str) -> None:
    if (username + password).isascii():
        connection.login(username, password)
        return
    # smtplib sends only ASCII, though the PLAIN mechanism is UTF-8.
    connection.ehlo_or_helo_if_needed()
    code, words = connection.docmd("AUTH PLAIN", b64encode(f"\0{username}\0{password}".encode()).decode())
    if code != 235:
        raise smtplib.SMTPAuthenticationError(code, words)


def _refusal(code: int, words: bytes | str, advice: str = "") -> NotDelivered:
    text = words.decode(errors="replace") if isinstance(words, bytes) else words
    return NotDelivered(f"The mail server answered {code} {text} {advice}".strip(), final=code >= 500)
