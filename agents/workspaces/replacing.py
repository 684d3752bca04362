"""Replacing text in a file. It works on bytes, so the rest of the file stays exactly as it was."""

from agents.workspaces.paths import FileError
from primer_site.core.errors import TooLarge


def replace_text(content: bytes, old: str, new: str, replace_all: bool, max_bytes: int) -> bytes:
    if old == new:
        raise FileError("`old` and `new` are the same, so there is nothing to change.")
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
