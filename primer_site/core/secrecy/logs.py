"""Log lines: JSON or text, with the run's id, and with every secret that this process has read taken out."""

import json
import logging
from contextvars import ContextVar
from functools import lru_cache
from typing import Any

from pythonjsonlogger.json import JsonFormatter

from primer_site.core.secrecy.detection import secrets_in_setting

# A shorter value would blank out ordinary words.
SHORTEST_SECRET = 8
MAX_SECRETS = 5_000

current_run: ContextVar[str | None] = ContextVar("current_run", default=None)
_secrets: dict[str, None] = {}
# A toolset's settings are read again for each call.
_secrets_in = lru_cache(maxsize=1_024)(secrets_in_setting)


def hide(value: Any) -> None:
    """Keep a text, or each text inside a JSON value, out of the log."""
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            hide(each)
    elif isinstance(value, str) and len(value) >= SHORTEST_SECRET and value not in _secrets:
        credential = value.removeprefix("Bearer ")
        _secrets.update(dict.fromkeys([value, credential, json.dumps(credential)[1:-1]]))
        for oldest in list(_secrets)[:-MAX_SECRETS]:
            _secrets.pop(oldest, None)


def hide_secrets_among(settings: Any, name: str = "") -> None:
    """For a JSON value that holds plain settings too, which a log line needs."""
    if isinstance(settings, dict | list):
        for key, each in settings.items() if isinstance(settings, dict) else ((name, each) for each in settings):
            hide_secrets_among(each, key)
    elif isinstance(settings, str):
        hide(list(_secrets_in(name, settings)))


class Text(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        record.__dict__.setdefault("run", current_run.get() or "-")
        return _without_secrets(super().format(record))


class Json(JsonFormatter):
    def __init__(self) -> None:
        names = {"levelname": "level", "name": "logger", "exc_info": "traceback"}
        super().__init__(["levelname", "name", "message", "run"], rename_fields=names, timestamp="time")

    def format(self, record: logging.LogRecord) -> str:
        record.__dict__.setdefault("run", current_run.get())
        return _without_secrets(super().format(record))

    def process_log_record(self, log_data: dict[str, Any]) -> dict[str, Any]:
        # Django attaches the request, whose address may hold a sign-in code.
        log_data.pop("request", None)
        return log_data


def _without_secrets(line: str) -> str:
    for secret in sorted(_secrets.copy(), key=len, reverse=True):
        line = line.replace(secret, "(secret)")
    return line
