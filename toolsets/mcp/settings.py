"""The rules for an MCP server's command line, environment, URL and headers."""

import json
import re
from typing import Any
from urllib.parse import urlsplit

from django.core.exceptions import ValidationError

MAX_ENTRIES = 100
# Measured as JSON. A command, its arguments and its environment must fit one environment variable of the supervisor.
MAX_CHARACTERS = 32_000

ENV_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_.-]*")
ENV_VALUE = re.compile(r"[^\x00]*")
HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")
HEADER_VALUE = re.compile(r"[\t -~]*")


def validate_texts(values: Any) -> None:
    if not isinstance(values, list) or not all(isinstance(value, str) and "\0" not in value for value in values):
        raise ValidationError("Give a list of texts.")


def clean_args(args: Any) -> list[str]:
    validate_texts(args)
    _check_size(args)
    return args


def clean_url(url: str) -> str:
    try:
        parts = urlsplit(url)
        is_usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_usable = False
    if not is_usable or not url.isprintable() or " " in url:
        raise ValidationError("Give the server's http or https address, such as https://tools.example.com/mcp.")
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
