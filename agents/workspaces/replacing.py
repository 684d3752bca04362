"""Replacing text in a file. The rest of the file stays exactly as it was, and so does its encoding."""

from agents.workspaces.paths import FileError
from agents.workspaces.texts import in_utf8
from primer_site.core.documents.formats import is_packed
from primer_site.core.documents.plain_text import decode
from primer_site.core.errors import TooLarge


def replace_text(content: bytes, old: str, new: str, replace_all: bool, max_bytes: int) -> bytes:
    if old == new:
        raise FileError("`old` and `new` are the same, so there is nothing to change.")
    if is_packed(content):
        raise FileError("The file is a document or an archive, which cannot be edited as text. A command could.")
    if (converted := in_utf8(content)) == content:
        return _replace(content, old, new, replace_all, max_bytes)
    text, encoding = decode(content)
    body = text.encode(encoding, "replace")
    if not content.endswith(body):
        raise FileError("The file's encoding is not clear, and an edit might damage it. A command could convert it.")
    byte_order_mark = content.removesuffix(body) if body else content
    try:
        return byte_order_mark + _replace(converted, old, new, replace_all, max_bytes).decode().encode(encoding)
    except UnicodeEncodeError as error:
        raise FileError(
            f"The file is in {encoding}, which has no {error.object[error.start]}, so nothing was changed. "
            "Use other characters, or write the whole file anew, which makes it UTF-8."
        ) from None


def _replace(content: bytes, old: str, new: str, replace_all: bool, max_bytes: int) -> bytes:
    wanted, replacement = old.encode(), new.encode()
    # Models write LF, whatever the file has.
    if b"\r\n" in content and (content.count(b"\r\n") == content.count(b"\n") or wanted not in content):
        wanted, replacement = _with_crlf(wanted), _with_crlf(replacement)
    first = content.find(wanted)
    if first < 0:
        raise FileError(
            "`old` was not found: it matches nowhere in the file. Read the file, and copy the text exactly, "
            "with its indentation."
        )
    count = content.count(wanted)
    if not replace_all and (second := content.find(wanted, first + 1)) >= 0:
        lines = " and ".join(str(content.count(b"\n", 0, offset) + 1) for offset in (first, second))
        raise FileError(
            f"`old` matches more than once ({max(count, 2)} times, first on lines {lines}), so nothing was changed. "
            "Add some of the text around it, or set replace_all."
        )
    if len(content) + count * (len(replacement) - len(wanted)) > max_bytes:
        raise TooLarge(f"The edit would make the file larger than {max_bytes // 2**20} MB.")
    return content.replace(wanted, replacement)


def _with_crlf(text: bytes) -> bytes:
    return text.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n")
