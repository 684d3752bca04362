"""Telling a shared service who is asking."""

from typing import Any
from urllib.parse import quote

from toolsets.contract import CallContext


def identity_of(context: CallContext) -> dict[str, Any]:
    return {
        "user": context.username,
        "email": context.email,
        "groups": list(context.groups),
        "end_user": context.end_user or None,
    }


def identity_headers(context: CallContext) -> dict[str, str]:
    values = {
        "X-Primer-User": context.username,
        "X-Primer-Email": context.email,
        "X-Primer-Groups": ",".join(context.groups),
        "X-Primer-End-User": context.end_user,
    }
    # A header is one line of ASCII, so all else is percent-encoded, as is the percent sign itself.
    return {name: quote(value, safe="!\"#$&'()*+,/:;<=>?@[\\]^`{|}") for name, value in values.items()}
