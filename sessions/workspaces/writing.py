"""Changing a workspace's files. Each change is whole or not at all, and leaves a FileChange."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict

from filelock import FileLock, Timeout

from primer_site.core.errors import Conflict, TooLarge
from primer_site.core.models import User
from primer_site.core.text import storable
from sessions.workspaces.diffs import MAX_COMPARED_BYTES, Diff, diff_of
from sessions.workspaces.files import entry_at, open_at
from sessions.workspaces.models import FileChange, Workspace
from sessions.workspaces.paths import FileError, Place, locate
from sessions.workspaces.replacing import replace_text
from toolsets.contract import CallContext

MAX_FILE_BYTES = 32 * 2**20
LOCK_SECONDS = 20

Author = User | CallContext


def write_file(workspace: Workspace, path: str, content: bytes, author: Author) -> FileChange:
    check_size(path, len(content))
    if path.endswith("/"):
        raise FileError(f"{path} names a folder. Add the file's name.")
    with _one_writer(workspace), locate(workspace.folder(), path, make_folders=True) as place:
        try:
            before, action = _read(place, MAX_COMPARED_BYTES), FileChange.Action.CHANGED
        except FileNotFoundError:
            before, action = b"", FileChange.Action.CREATED
        store(place, content)
        return _record(workspace, place, action, diff_of(before, content), author)


def edit_file(workspace: Workspace, path: str, old: str, new: str, replace_all: bool, author: Author) -> FileChange:
    with _one_writer(workspace), locate(workspace.folder(), path) as place:
        before = _read(place, MAX_FILE_BYTES)
        check_size(path, len(before))
        after = replace_text(before, old, new, replace_all, MAX_FILE_BYTES)
        store(place, after)
        return _record(workspace, place, FileChange.Action.CHANGED, diff_of(before, after), author)


def delete_file(workspace: Workspace, path: str, author: Author) -> FileChange:
    """A link is deleted itself, and a folder only when it is empty."""
    with _one_writer(workspace), locate(workspace.folder(), path, follow_last_link=False) as place:
        kind = entry_at(place).kind
        diff = diff_of(_read(place, MAX_COMPARED_BYTES), b"") if kind == "file" else Diff()
        (os.rmdir if kind == "folder" else os.unlink)(place.name, dir_fd=place.folder)
        return _record(workspace, place, FileChange.Action.DELETED, diff, author)


def check_size(path: str, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise TooLarge(f"{path} is larger than {MAX_FILE_BYTES // 2**20} MB, the limit for uploads, writes and edits.")


def store(place: Place, content: bytes) -> None:
    # A rename replaces whatever has the name by then, even a link, and never writes through it.
    draft = f".draft-{secrets.token_hex(8)}"
    descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o644, dir_fd=place.folder)
    try:
        with os.fdopen(descriptor, "wb") as file:
            with suppress(FileNotFoundError):
                os.fchmod(descriptor, os.stat(place.name, dir_fd=place.folder, follow_symlinks=False).st_mode & 0o777)
            file.write(content)
            file.flush()
            os.fsync(descriptor)
        os.rename(draft, place.name, src_dir_fd=place.folder, dst_dir_fd=place.folder)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(draft, dir_fd=place.folder)


@contextmanager
def _one_writer(workspace: Workspace) -> Iterator[None]:
    """Sessions and graph branches may share a workspace, and one's edit must not undo another's."""
    try:
        with FileLock(workspace.storage / "lock", timeout=LOCK_SECONDS):
            yield
    except Timeout:
        raise Conflict("The workspace is busy with other writes. Try again.") from None


def _read(place: Place, limit: int) -> bytes:
    """One byte past the limit is enough to tell that the file is over it."""
    with open_at(place) as file:
        return file.read(limit + 1)


def _record(workspace: Workspace, place: Place, action: str, diff: Diff, author: Author) -> FileChange:
    change = FileChange(workspace=workspace, path=storable(place.path), action=action, **asdict(diff))
    change.username = author.username
    if isinstance(author, CallContext):
        change.agent_id, change.transcript_id = author.agent_id, author.transcript_id
        change.run_id, change.call_id = author.run_id, author.call_id
    change.save()
    return change
