"""A skill's files as JSON holds them, by path: text as it is, and other bytes as {"base64": …}."""

import base64
import unicodedata
from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import Any

from django.core.exceptions import ValidationError

from agents.skills import limits
from primer_site.core.errors import TooLarge

SKILL_FILE = "SKILL.md"
# Prose and scripts, which lose a byte-order mark and CRLF. Any other file is kept byte for byte.
TIDIED_SUFFIXES = (".md", ".markdown", ".txt", ".sh", ".bash", ".py", ".js", ".mjs", ".ts", ".rb", ".pl")
LEFTOVERS = ("__MACOSX", "__pycache__", "Thumbs.db", "desktop.ini", "Icon\r")
SHAPE = 'Give each file by its path, as text or as {"base64": "…"}.'

Content = str | dict[str, str]


def as_content(data: bytes) -> Content:
    try:
        if b"\0" not in data:
            return data.decode()
    except UnicodeDecodeError:
        pass
    return {"base64": base64.b64encode(data).decode()}


def as_bytes(content: Content) -> bytes:
    return content.encode() if isinstance(content, str) else base64.b64decode(content["base64"], validate=True)


def is_hidden(path: str) -> bool:
    """What tools and operating systems leave in a folder, such as .git, .env and .DS_Store."""
    return any((name.startswith(".") and name not in (".", "..")) or name in LEFTOVERS for name in path.split("/"))


def require_within_limits(count: int, size: int) -> None:
    if count > limits.MAX_FILES:
        raise ValidationError(f"A skill may have {limits.MAX_FILES} files, and this has {count:,}.", "max_length")
    if size > limits.MAX_BYTES:
        raise ValidationError(f"A skill's files may hold {limits.MAX_BYTES // 2**20} MB in all.", TooLarge.code)


def cleaned(files: Any) -> dict[str, Content]:
    """Raises ValidationError."""
    if not isinstance(files, Mapping):
        raise ValidationError(SHAPE, "not_files")
    require_within_limits(len(files), 0)
    for path in files:
        if problem := _path_problem(path, files):
            raise ValidationError(f"The path {path[:100]!r} {problem}.", "bad_path")
    data = {path: _tidied(path, _given_bytes(path, files[path])) for path in sorted(files)}
    require_within_limits(len(data), sum(map(len, data.values())))
    return {path: as_content(each) for path, each in data.items()}


def _path_problem(path: str, files: Mapping[str, Any]) -> str:
    names = path.split("/")
    if {"", ".", ".."} & set(names) or "\\" in path:
        return "must lie inside the skill's folder, as scripts/fill.py does"
    # Any kind of space will do. macOS puts a narrow one in the name of each screenshot.
    if not all(each.isprintable() or unicodedata.category(each) == "Zs" for each in path):
        return "has a character that cannot be shown"
    if len(path.encode()) > limits.MAX_PATH_LENGTH or len(names) > limits.MAX_PATH_DEPTH:
        return f"may have {limits.MAX_PATH_LENGTH} bytes and {limits.MAX_PATH_DEPTH} levels"
    if is_hidden(path):
        return "is that of a hidden file, which a skill does not keep"
    if names[0].lower() == SKILL_FILE.lower():
        return "is made from the description and the instructions"
    if any(str(parent) in files for parent in PurePosixPath(path).parents):
        return "leads through another file"
    return ""


def _given_bytes(path: str, content: Any) -> bytes:
    try:
        if isinstance(content, str) or (isinstance(content, dict) and content.keys() == {"base64"}):
            return as_bytes(content)
    except (ValueError, TypeError):
        pass
    raise ValidationError(f"{path} cannot be read. {SHAPE}", "not_files")


def _tidied(path: str, data: bytes) -> bytes:
    text = as_content(data)
    if isinstance(text, str) and (path.lower().endswith(TIDIED_SUFFIXES) or text.lstrip("\ufeff").startswith("#!")):
        return text.lstrip("\ufeff").replace("\r\n", "\n").encode()
    return data
