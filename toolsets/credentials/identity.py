"""Telling a shared service who is asking."""

from typing import Any
from urllib.parse import quote

from toolsets.contract import CallContext

META_KEY = "primer/user"


def identity_of(context: CallContext) -> dict[str, Any]:
    return {
        "user": context.username,
        "email": context.email,
        "groups": list(context.groups),
        "end_user": context.end_user or None,
    }


def identity_headers(identity: dict[str, Any]) -> dict[str, str]:
    values = {
        "X-Primer-User": identity["user"],
        "X-Primer-Email": identity["email"],
        "X-Primer-Groups": ",".join(identity["groups"]),
        "X-Primer-End-User": identity.get("end_user") or "",
    }
    # A header is one line of ASCII, so all else is percent-encoded, as is the percent sign itself.
    return {name: quote(value, safe="!\"#$&'()*+,/:;<=>?@[\\]^`{|}") for name, value in values.items()}
