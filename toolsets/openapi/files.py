"""The files that a call uploads."""

import binascii
import mimetypes
from base64 import b64decode
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from primer_site.core.registry import Registry
from toolsets.contract import CallContext, ToolError
from toolsets.servers.headers import HEADER_VALUE

MAX_UPLOAD_BYTES = 25 * 2**20
MAX_FILES = 20

# Given a path and a count, at most that many bytes of the file in the caller's workspace. It raises ToolError.
workspace_readers: Registry[Callable[[CallContext, str, int], bytes]] = Registry()


@dataclass(frozen=True)
class File:
    name: str
    content: bytes
    media_type: str


def file_from(given: Any, field: str, media_type: str, context: CallContext) -> File:
    """`media_type` is the spec's, and may be a pattern or "". It may read the database and the disk."""
    given = {"text": given} if isinstance(given, str) else given
    if not isinstance(given, dict) or len(given.keys() & {"path", "text", "base64"}) != 1:
        raise ToolError(f"{field}: give a file's text, or an object with exactly one of path, text and base64.")
    content = _content(given, field, context)
    if len(content) > MAX_UPLOAD_BYTES:
        raise ToolError(f"{field}: a file may have {MAX_UPLOAD_BYTES // 2**20} MB.")
    name = PurePosixPath(str(given.get("filename") or given.get("path") or field).replace("\\", "/")).name or field
    guess = mimetypes.guess_type(name)[0] or "application/octet-stream"
    chosen = str(given.get("media_type") or (guess if "*" in media_type or not media_type else media_type))
    if not HEADER_VALUE.fullmatch(chosen):
        raise ToolError(f"{field}: the media type must be one line of ASCII.")
    return File(name, content, chosen)


def _content(given: dict[str, Any], field: str, context: CallContext) -> bytes:
    if "path" in given:
        return next(iter(workspace_readers))(context, str(given["path"]), MAX_UPLOAD_BYTES + 1)
    if "text" in given:
        return str(given["text"]).encode()
    try:
        return b64decode("".join(str(given["base64"]).split()), validate=True)
    except (binascii.Error, ValueError):
        raise ToolError(f"{field}: that is not base64.") from None
