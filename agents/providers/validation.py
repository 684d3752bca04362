"""Validators for a provider's fields. Each returns the value as it is stored."""

import json
import re
from pathlib import PurePath
from typing import Any
from urllib.parse import urlsplit

from django.core.exceptions import ValidationError

from agents.providers.kinds import LOCAL, Kind

MAX_MODELS = 1_000
MAX_MODEL_NAME_LENGTH = 255
MAX_CONTEXT_WINDOW = 100_000_000
MAX_KEY_LENGTH = 8_192
MAX_EXTRA_BODY_LENGTH = 32_000
OUR_FIELDS = {
    "model",
    "messages",
    "input",
    "contents",
    "stream",
    "tools",
    "system",
    "instructions",
    "systemInstruction",
}
HUGGING_FACE_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?", re.ASCII)


def clean_base_url(url: str, kind: Kind) -> str:
    url = url.strip()
    if kind.name == LOCAL:
        return ""
    if not url:
        if not kind.default_url:
            raise ValidationError(f"Give the server's address, such as {kind.example_url}.", "required")
        return ""
    try:
        address = urlsplit(url)
        well_formed = (
            address.scheme in ("http", "https") and address.port != 0 and (address.hostname or "").encode("idna")
        )
    except ValueError:
        well_formed = False
    if not well_formed or " " in url or not url.isprintable():
        raise ValidationError(
            f"Give an http or https address, such as {kind.example_url or kind.default_url}.", "invalid"
        )
    if "@" in address.netloc or "?" in url or "#" in url:
        raise ValidationError(
            "The address may hold no user, password or query. Put a secret in the API key, which is encrypted.",
            "invalid",
        )
    return url


def clean_extra_body(extras: Any) -> dict[str, Any]:
    if not isinstance(extras, dict) or len(json.dumps(extras)) > MAX_EXTRA_BODY_LENGTH:
        raise ValidationError(f"Give a JSON object of at most {MAX_EXTRA_BODY_LENGTH:,} characters.", "not_object")
    if ours := extras.keys() & OUR_FIELDS:
        raise ValidationError(f"primer sets {min(ours)} itself.", "reserved")
    return extras


def _on_one_line(key_file: str) -> str:
    try:
        account = json.loads(key_file)
        if all(isinstance(account[name], str) for name in ("project_id", "client_email", "private_key", "token_uri")):
            return json.dumps(account)
    except (ValueError, KeyError, RecursionError):
        pass
    raise ValidationError("Paste the whole JSON key file of a service account.", "invalid")


def clean_api_key(key: str, kind: Kind) -> str:
    key = key.removeprefix("\ufeff").strip()
    if kind.name == "vertex" and key.startswith("{"):
        key = _on_one_line(key)
    if len(key) > MAX_KEY_LENGTH:
        raise ValidationError(f"A key has at most {MAX_KEY_LENGTH:,} characters.", "max_length")
    if not (key.isascii() and key.isprintable()):
        raise ValidationError("A key is one line of plain ASCII. Copy it again.", "invalid")
    return key


def clean_models(entries: Any, kind: Kind) -> list[dict[str, Any]]:
    if not isinstance(entries, list) or not entries:
        raise ValidationError("List at least one model.", "required")
    if len(entries) > MAX_MODELS:
        raise ValidationError(f"List at most {MAX_MODELS:,} models.", "max_length")
    models: dict[str, dict[str, Any]] = {}
    for entry in entries:
        if not isinstance(entry, dict) or set(entry) - {"vision"} != {"name", "context_window"}:
            raise ValidationError(
                "Each model has a name, a context_window and perhaps vision, and nothing else.", "invalid"
            )
        name, window = clean_model_name(entry["name"], kind), entry["context_window"]
        if type(window) is not int or not 1 <= window <= MAX_CONTEXT_WINDOW:
            limits = f"a whole number of tokens from 1 to {MAX_CONTEXT_WINDOW:,}"
            raise ValidationError(f"Give the context window of {name}, as {limits}.", "invalid")
        if name in models:
            raise ValidationError(f"The model {name} is listed twice.", "unique")
        models[name] = {"name": name, "context_window": window} | _clean_vision(entry.get("vision"), name, kind)
    return list(models.values())


def _clean_vision(vision: Any, name: str, kind: Kind) -> dict[str, bool]:
    if vision is None:
        return {}
    if type(vision) is not bool:
        raise ValidationError(f"The vision of {name} is true or false, or is left out.", "invalid")
    if vision and kind.name == LOCAL:
        raise ValidationError(f"{name} cannot see images, since a local model is only given text.", "invalid")
    return {"vision": vision}


def clean_model_name(name: Any, kind: Kind) -> str:
    name = name.strip() if isinstance(name, str) else ""
    if not name or len(name) > MAX_MODEL_NAME_LENGTH or not name.isprintable():
        raise ValidationError(f"A model's name is one line of 1 to {MAX_MODEL_NAME_LENGTH} characters.", "invalid")
    if kind.name == LOCAL and not (HUGGING_FACE_NAME.fullmatch(name) or is_folder(name)):
        raise ValidationError(f"{name} is neither a Hugging Face name nor the full path of a folder.", "invalid")
    return name


def is_folder(model: str) -> bool:
    return PurePath(model).is_absolute() or model.startswith("~/")
