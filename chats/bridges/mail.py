"""Plain-text mail, through the bridge's own SMTP server."""

import asyncio
import smtplib
from concurrent.futures import ThreadPoolExecutor

from django.core.mail import EmailMessage
from django.core.mail.backends.smtp import EmailBackend
from django.utils.encoding import punycode
from yarl import URL

from chats.bridges import limits
from chats.bridges.failures import NotDelivered
from chats.bridges.models import SMTP_PORTS, Delivery

# Threads of its own, so that a mail server that hangs holds up no tool.
_threads = ThreadPoolExecutor(2 * limits.MOST_AT_ONCE, thread_name_prefix="mail")


async def send(delivery: Delivery) -> str:
    try:
        await asyncio.get_running_loop().run_in_executor(_threads, _send, delivery)
    except smtplib.SMTPRecipientsRefused as error:
        raise _refusal(*next(iter(error.recipients.values()))) from None
    except smtplib.SMTPResponseException as error:
        raise _refusal(error.smtp_code, error.smtp_error) from None
    return ""


def _send(delivery: Delivery) -> None:
    bridge, url = delivery.bridge, URL(delivery.bridge.url)
    server = EmailBackend(
        host=url.raw_host,
        port=url.explicit_port or SMTP_PORTS[url.scheme],
        username=bridge.username,
        password=bridge.secret,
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
        server.send_messages([message])


def _refusal(code: int, words: bytes | str) -> NotDelivered:
    text = words.decode(errors="replace") if isinstance(words, bytes) else words
    return NotDelivered(f"The mail server answered {code} {text}", final=code >= 500)
