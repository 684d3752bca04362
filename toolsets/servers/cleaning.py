"""Checking a stored toolset as a whole. The rule for each single setting is in `settings`."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from django.core.exceptions import ValidationError

from primer_site.core.definitions.destinations import give_again
from toolsets import registry
from toolsets.contract import SEPARATOR
from toolsets.servers import settings
from toolsets.servers.kinds import KIND_FIELDS, SETTING_FIELDS, URL_FIELDS, Grant, Kind

if TYPE_CHECKING:
    from toolsets.models import StoredToolset


def clean(toolset: "StoredToolset") -> None:
    """Raises ValidationError."""
    stored = toolset.stored()
    errors: dict[str, Any] = {}
    # Read first, since cleaning fills in the values that are kept.
    kept = {field: _kept_secrets(toolset, field, stored) for field in SETTING_FIELDS} if stored else {}
    keeps_client_secret = stored and toolset.keeps_secret("oauth_client_secret", stored)
    if stored is None and toolset.id and (problem := _id_problem(toolset.id)):
        errors["id"] = problem
    toolset.safe_to_repeat = toolset.safe_to_repeat or []
    cleaners: dict[str, Callable[[Any], Any]] = {
        "command": _clean_command,
        "args": settings.clean_args,
        "env": lambda env: settings.clean_env(env, stored.env if stored else {}),
        **{name: partial(_clean_url, toolset, name) for name in URL_FIELDS},
        "spec": settings.clean_spec,
        "oauth_grant": str,
        "oauth_client_id": settings.clean_client_value,
        "oauth_client_secret": lambda secret: settings.clean_client_value(secret or "") or None,
        "oauth_scopes": settings.clean_scopes,
        "headers": lambda headers: settings.clean_headers(headers, stored.headers if stored else {}),
    }
    for name, cleaner in cleaners.items() if toolset.kind in KIND_FIELDS else ():
        empty = toolset._meta.get_field(name).get_default()  # type: ignore[union-attr]
        value = getattr(toolset, name) or empty
        try:
            if name in KIND_FIELDS[Kind(toolset.kind)]:
                setattr(toolset, name, cleaner(value))
            elif value != empty and not (stored and stored.kind != toolset.kind):
                errors[name] = f"A toolset of kind {toolset.kind} has no {name}."
            else:
                setattr(toolset, name, empty)
        except ValidationError as error:
            errors[name] = error
    if stored and not errors.keys() & toolset.address_fields and toolset.has_moved_from(stored):
        errors |= {
            field: give_again(", ".join(names)) for field, names in kept.items() if getattr(toolset, field) and names
        }
        if keeps_client_secret and toolset.oauth_client_secret:
            errors["oauth_client_secret"] = give_again("the client secret")
    if errors := toolset.mask_errors(stored) | (errors or _mismatches(toolset)):
        raise ValidationError(errors)


def _clean_url(toolset: "StoredToolset", name: str, url: str) -> str:
    setattr(toolset, name, url.strip())
    if url.strip() or name == "url":
        settings.clean_url(toolset.real_address[name], "mcp" if name == "url" else "")
    return url.strip()


def _mismatches(toolset: "StoredToolset") -> dict[str, Any]:
    """By field, where two that are each valid do not go together."""
    try:
        toolset.user_secrets = settings.clean_user_secrets(toolset.user_secrets or [], toolset.kind == Kind.STDIO)
    except ValidationError as error:
        return {"user_secrets": error}
    is_machine = toolset.oauth_grant == Grant.CLIENT_CREDENTIALS
    if toolset.kind == Kind.OPENAPI and bool(toolset.spec) == bool(toolset.spec_url):
        return {"spec": "Give the spec or its URL, and not both." if toolset.spec else "Give the spec, or its URL."}
    if toolset.user_secrets and not toolset.is_per_user:
        return {"user_secrets": "Users supply these only where the credentials are per_user."}
    if toolset.is_per_user and is_machine:
        return {"oauth_grant": "Client credentials are one account, so they cannot be each user's own."}
    if toolset.is_per_user and not (toolset.user_secrets or toolset.takes_sign_in):
        otherwise = ", or give an OAuth client ID" if toolset.kind == Kind.OPENAPI else ""
        return {"user_secrets": f"Name the headers or variables that each user supplies{otherwise}."}
    if (is_machine or toolset.oauth_client_secret) and not toolset.oauth_client_id:
        return {"oauth_client_id": "Give the client's ID."}
    if is_machine and not toolset.oauth_client_secret:
        return {"oauth_client_secret": "Give the client's secret."}
    return {}


def _kept_secrets(toolset: "StoredToolset", field: str, stored: "StoredToolset") -> list[str]:
    """The names of the stored secrets that this edit leaves as they are."""
    entries = getattr(toolset, field)
    return [
        name
        for name, value in getattr(stored, field).items()
        if isinstance(entries, dict) and name in entries and stored.is_secret(name, value)
        if entries[name] is None or (entries[name] == value and field not in toolset.secrets_given)
    ]


def _id_problem(toolset_id: str) -> str:
    if toolset_id in (registry.RESERVED_IDS | registry.ids()) - registry.OPEN_IDS:
        return f"The id {toolset_id} belongs to a toolset that is built in."
    return "A toolset's id holds no __ and does not end in _." if SEPARATOR in f"{toolset_id}_" else ""


def _clean_command(command: str) -> str:
    if not command.strip():
        raise ValidationError("Give the program that runs the server, such as npx.")
    return command.strip()
