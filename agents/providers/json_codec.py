"""JSON at orjson's speed, for the two things it refuses: half a surrogate pair, and an integer past 64 bits."""

import json
from typing import Any

import orjson

from primer_site.core.text import storable


def encode(value: Any) -> bytes:
    try:
        return orjson.dumps(value)
    except orjson.JSONEncodeError:
        return storable(json.dumps(value, ensure_ascii=False, separators=(",", ":"))).encode()


def decode(data: bytes) -> Any:
    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError:
        return json.loads(data.decode(errors="replace"), strict=False)
