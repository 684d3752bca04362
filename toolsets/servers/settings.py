"""The rules for each setting of a stored toolset."""

import json
import re
from typing import Any
from urllib.parse import urlsplit

from django.core.exceptions import ValidationError

from toolsets.servers.headers import HEADER_NAME, HEADER_VALUE, is_reserved_header

MAX_ENTRIES = 100
# Measured as JSON. A command, its arguments and its environment must fit one environment variable of the supervisor.
MAX_CHARACTERS = 32_000

ENV_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_.-]*")
ENV_VALUE = re.compile(r"[^\x00]*")


MAX_SPEC_BYTES = 20 * 2**20
MAX_CLIENT_VALUE_LENGTH = 4_000
SCOPE = re.compile(r"[!#-\[\]-~]+")


def validate_texts(values: Any) -> None:
    if not isinstance(values, list) or not all(isinstance(value, str) and "\0" not in value for value in values):
        raise ValidationError("Give a list of texts.")


def clean_args(args: Any) -> list[str]:
    validate_texts(args)
    _check_size(args)
    return args


def clean_spec(spec: str) -> str:
    if len(spec.encode()) > MAX_SPEC_BYTES:
        raise ValidationError(f"A spec may have {MAX_SPEC_BYTES // 2**20} MB.")
    return spec if spec.strip() else ""


def clean_client_value(value: Any) -> str:
    if not isinstance(value, str) or len(value) > MAX_CLIENT_VALUE_LENGTH or not value.strip().isprintable():
        raise ValidationError(f"Give one line of at most {MAX_CLIENT_VALUE_LENGTH:,} characters.")
    return value.strip()


def clean_scopes(scopes: Any) -> list[str]:
    split = " ".join(clean_args(scopes)).split()
    if not all(map(SCOPE.fullmatch, split)):
        raise ValidationError("A scope is ASCII, with no quotes or backslashes.")
    return list(dict.fromkeys(split))


def clean_user_secrets(names: Any, are_variables: bool) -> list[str]:
    for number, name in enumerate(clean_args(names), 1):
        # It is not repeated, in case a value was pasted with it.
        if not (ENV_NAME if are_variables else HEADER_NAME).fullmatch(name):
            raise ValidationError(f"Entry {number} is not the name of a {'variable' if are_variables else 'header'}.")
        if not are_variables and is_reserved_header(name):
            raise ValidationError(f"primer sets the header {name} itself.")
    return list({name if are_variables else name.lower(): name for name in names}.values())


def clean_url(url: str, example_path: str = "") -> str:
    try:
        parts = urlsplit(url)
        is_usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_usable = False
    if not is_usable or not url.isprintable() or " " in url:
        raise ValidationError(f"Give an http or https address, such as https://tools.example.com/{example_path}.")
    if "@" in parts.netloc:
        raise ValidationError("Put credentials in a header, where they are kept secret, and not in the URL.")
    return url


def clean_env(env: Any, stored: dict[str, str]) -> dict[str, str]:
    return _clean_secrets(env, stored, ENV_NAME, ENV_VALUE, "text without NUL")


def clean_headers(headers: Any, stored: dict[str, str]) -> dict[str, str]:
    if isinstance(headers, dict):
        headers = {name: value.strip() if isinstance(value, str) else value for name, value in headers.items()}
    return _clean_secrets(headers, stored, HEADER_NAME, HEADER_VALUE, "one line of ASCII")


def _clean_secrets(
    given: Any, stored: dict[str, str], names: re.Pattern[str], values: re.Pattern[str], value_rule: str
) -> dict[str, str]:
    """A value of None keeps the stored one. No message repeats a value, nor a bad name, which may be one."""
    if not isinstance(given, dict):
        raise ValidationError("Give an object of names and values.")
    merged = {name: stored.get(name) if value is None else value for name, value in given.items()}
    for number, (name, value) in enumerate(merged.items(), 1):
        if not names.fullmatch(name):
            raise ValidationError(f"The name of entry {number} is empty or has a character that is not allowed.")
        if value is None:
            raise ValidationError(f"{name} has no stored value to keep.")
        if not isinstance(value, str) or not values.fullmatch(value):
            raise ValidationError(f"The value of {name} must be {value_rule}.")
    _check_size(merged)
    return merged  # type: ignore[return-value]


def _check_size(entries: list[Any] | dict[str, Any]) -> None:
    if len(entries) > MAX_ENTRIES or len(json.dumps(entries)) > MAX_CHARACTERS:
        raise ValidationError(f"The limit is {MAX_ENTRIES} entries and {MAX_CHARACTERS:,} characters.")
