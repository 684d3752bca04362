"""Adding servers from the `mcpServers` JSON that other MCP clients keep."""

import re
import shlex
from collections.abc import Iterator
from typing import Any

import json5
from django.core.exceptions import ValidationError
from django.db import transaction

from primer_site.core.errors import words_of
from primer_site.core.models import User
from primer_site.core.text import storable
from toolsets.models import Kind, StoredToolset

MAX_LENGTH = 50_000
MAX_SERVERS = 50
WRONG_SHAPE = "args must be a list, and env and headers objects."
# Other clients fill these in from the machine that they run on.
# They are ${NAME}, ${NAME:-default}, and $NAME as a whole value. The default is not captured, as it may be a secret.
PLACEHOLDER = re.compile(r"\$\{([\w.-]+(?::\w[\w.-]*)?)(?::-[^{}]*)?\}|(?:'|Bearer )\$([A-Z][A-Z0-9_]+)'")


def read_config(text: str) -> Any:
    """Editors allow comments and trailing commas, and a README often shows only the inside of the braces."""
    if len(text) > MAX_LENGTH:
        raise ValidationError(f"The JSON may have {MAX_LENGTH:,} characters.")
    text = re.sub(r"^```.*$", "", text.removeprefix("\ufeff"), flags=re.MULTILINE).strip()
    try:
        return storable(json5.loads(f"{{{text}}}" if text.startswith('"') else text))
    except (ValueError, RecursionError) as error:
        # The parser's own words may quote a secret.
        line = re.search(r":(\d+) ", str(error))
        raise ValidationError(f"This is not valid JSON{f', at line {line[1]}' if line else ''}.") from None


@transaction.atomic
def add_servers(config: Any, admin: User) -> list[StoredToolset]:
    """All of them or none. Raises ValidationError with each server's problem."""
    toolsets, problems = [], []
    for name, entry in _entries(config):
        try:
            toolsets.append(toolset := _toolset(name, entry))
            toolset.commit(admin)
        except ValidationError as error:
            problems.append(f"{name[:80]}: {words_of(error)}")
    if problems or not toolsets:
        raise ValidationError(problems or 'It lists no server under "mcpServers" that is switched on.')
    return toolsets


def _entries(config: Any) -> Iterator[tuple[str, Any]]:
    servers = config
    # VS Code has its own names for it.
    for key in ("mcp", "mcpServers", "servers"):
        servers = servers.get(key, servers) if isinstance(servers, dict) else {}
    if not isinstance(servers, dict) or len(servers) > MAX_SERVERS:
        raise ValidationError(f'"mcpServers" must be an object of at most {MAX_SERVERS} servers.')
    return ((name, each) for name, each in servers.items() if not (isinstance(each, dict) and _is_off(each)))


def _is_off(entry: dict[str, Any]) -> bool:
    return bool(entry.get("disabled")) or entry.get("enabled") is False or entry.get("isActive") is False


def _toolset(name: str, entry: Any) -> StoredToolset:
    if not isinstance(entry, dict):
        raise ValidationError("A server is an object with a command or a url.")
    if found := PLACEHOLDER.search(str(entry)):
        variable = f"${{{found[1]}}}" if found[1] else f"${found[2]}"
        raise ValidationError(f"Put the value in place of {variable}. primer fills in no variables.")
    if unusable := [key for key in ("cwd", "envFile") if entry.get(key)]:
        raise ValidationError(f"primer has no {min(unusable)}. Leave it out, and use full paths and env.")
    toolset = StoredToolset(id=re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")[:63])
    if isinstance(url := entry.get("url") or entry.get("serverUrl") or entry.get("httpUrl"), str):
        transport = entry.get("type") or entry.get("transport") or entry.get("transportType")
        is_sse = transport == "sse" if transport else url.partition("?")[0].rstrip("/").endswith("/sse")
        toolset.kind, toolset.url, toolset.headers = (
            Kind.SSE if is_sse else Kind.HTTP,
            url,
            _texts(entry.get("headers")),
        )
    elif isinstance(command := entry.get("command"), str):
        if not isinstance(entry.get("args") or [], list):
            raise ValidationError(WRONG_SHAPE)
        toolset.command, *toolset.args = [command, *_texts(entry["args"])] if entry.get("args") else _split(command)
        toolset.env = _texts(entry.get("env"))
    else:
        raise ValidationError("It has neither a command nor a url.")
    return toolset


def _split(command: str) -> list[str]:
    """Some clients take the whole command line. A path may hold spaces too."""
    try:
        return [command] if command.startswith("/") else shlex.split(command) or [""]
    except ValueError as error:
        raise ValidationError(f"{error} in its command.") from None


def _texts(values: Any) -> Any:
    """People write a port or a switch without quotes."""

    def text(value: Any) -> Any:
        return str(value).lower() if isinstance(value, int | float) else value

    if isinstance(values, list):
        return list(map(text, values))
    if not isinstance(values, dict | None):
        raise ValidationError(WRONG_SHAPE)
    return {name: text(value) for name, value in (values or {}).items()}
