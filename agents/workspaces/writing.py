"""Changing a workspace's files. Each change is whole or not at all, and its FileChange is stored first."""

import os
import secrets
import stat
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict
from itertools import count
from pathlib import PurePosixPath
from posixpath import splitext

from django.db import transaction
from django.template.defaultfilters import pluralize
from filelock import FileLock, Timeout

from agents.workspaces import quotas
from agents.workspaces.diffs import MAX_COMPARED_BYTES, Diff, diff_of, diff_of_removed_paths
from agents.workspaces.files import entry_at, open_at
from agents.workspaces.models import FileChange, Workspace
from agents.workspaces.paths import FileError, NoSuchFile, Place, locate
from agents.workspaces.replacing import replace_text
from agents.workspaces.walking import walk
from primer_site.core.errors import Conflict, TooLarge
from primer_site.core.models import User
from primer_site.core.text import storable
from toolsets.contract import CallContext

MAX_FILE_BYTES = 32 * 2**20
# Most file systems take 255, and a number may be added.
MAX_NAME_BYTES = 240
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
        return _replace(workspace, place, content, _change(workspace, place, action, diff_of(before, content), author))


def add_file(workspace: Workspace, folder: str, name: str, content: bytes, author: Author, note: str) -> FileChange:
    """It replaces nothing: a second a.csv becomes a-2.csv."""
    check_size(name, len(content))
    stem, suffix = splitext(name.replace("/", "_").encode()[-MAX_NAME_BYTES:].decode(errors="ignore"))
    with _one_writer(workspace):
        for number in count(1):
            path = f"{folder}/{stem if stem.strip('.') else 'file'}{f'-{number}' if number > 1 else ''}{suffix}"
            with locate(workspace.folder(), path, make_folders=True, follow_last_link=False) as place:
                if not _cost_at(place):
                    change = _change(workspace, place, FileChange.Action.CREATED, Diff(note=note), author)
                    _replace(workspace, place, content, change)
                    break
    return change


def install_files(workspace: Workspace, contents: Mapping[str, bytes], removing: Iterable[str] = ()) -> None:
    """For files that primer supplies. They count against the quota, and are no one's change."""
    with _one_writer(workspace):
        for path in removing:
            with suppress(FileError), locate(workspace.folder(), path, follow_last_link=False) as place:
                os.unlink(place.name, dir_fd=place.folder)
            # A folder that this has emptied may have to make way for a file of its name.
            for folder in map(str, PurePosixPath(path).parents[:-1]):
                with suppress(FileError), locate(workspace.folder(), folder, follow_last_link=False) as place:
                    os.rmdir(place.name, dir_fd=place.folder)
        check_all_fit(workspace, {path: len(content) for path, content in contents.items()})
        try:
            for path, content in contents.items():
                with (
                    locate(workspace.folder(), path, make_folders=True, follow_last_link=False) as place,
                    _draft(place, content, 0o755 if content.startswith(b"#!") else 0o644) as draft,
                ):
                    _put_in_place(draft, place)
        finally:
            quotas.measure(workspace)


def edit_file(workspace: Workspace, path: str, old: str, new: str, replace_all: bool, author: Author) -> FileChange:
    with _one_writer(workspace), locate(workspace.folder(), path) as place:
        before = _read(place, MAX_FILE_BYTES)
        check_size(path, len(before))
        after = replace_text(before, old, new, replace_all, MAX_FILE_BYTES)
        change = _change(workspace, place, FileChange.Action.CHANGED, diff_of(before, after), author)
        return _replace(workspace, place, after, change)


def delete_file(workspace: Workspace, path: str, author: Author, recursive: bool = False) -> FileChange:
    """A link is deleted itself, and a folder that holds anything only if `recursive`."""
    with _one_writer(workspace), locate(workspace.folder(), path, follow_last_link=False) as place:
        kind = entry_at(place).kind
        if kind == "folder":
            return _delete_folder(workspace, place, author, recursive)
        diff = diff_of(_read(place, MAX_COMPARED_BYTES), b"") if kind == "file" else Diff()
        change = _change(workspace, place, FileChange.Action.DELETED, diff, author)
        with _on_record(change, -_cost_at(place)):
            os.unlink(place.name, dir_fd=place.folder)
        return change


def _delete_folder(workspace: Workspace, place: Place, author: Author, recursive: bool) -> FileChange:
    if place.name == ".":
        raise FileError("Name a file or a folder. Delete the workspace to delete all that it holds.")
    found = list(walk(place, stat.S_IRWXU))
    files = sorted(storable(each.path) for each, status in found if not stat.S_ISDIR(status.st_mode))
    if found and not recursive:
        raise FileError(
            f"{place.path} is not empty: it holds {len(files):,} file{pluralize(files)}. Add recursive=true."
        )
    change = _change(workspace, place, FileChange.Action.DELETED, diff_of_removed_paths(files), author)
    # One rename takes it all out of sight, so no failure leaves half a folder.
    (trash := workspace.storage / "trash").mkdir(exist_ok=True)
    try:
        with _on_record(change, -_cost_at(place) - sum(quotas.cost_of(status) for _, status in found)):
            os.rename(place.name, trash / secrets.token_hex(8), src_dir_fd=place.folder)
    finally:
        subprocess.run(["rm", "-rf", trash], check=False)
    return change


def count_files_in(workspace: Workspace, path: str) -> int | None:
    """None unless the path is a folder."""
    with suppress(FileError), locate(workspace.folder(), path, follow_last_link=False) as place:
        if entry_at(place).kind == "folder":
            return sum(not stat.S_ISDIR(status.st_mode) for _, status in walk(place))
    return None


def check_all_fit(workspace: Workspace, sizes: Mapping[str, int]) -> None:
    """Given the size of each path, so that an upload of several files is refused before the first is written."""
    growth = 0
    for path, size in sizes.items():
        check_size(path, size)
        growth += quotas.cost_of_size(size)
        with suppress(NoSuchFile), locate(workspace.folder(), path) as place:
            growth -= _cost_at(place)
    quotas.check_before_writing(workspace, growth)


def check_size(path: str, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise TooLarge(f"{path} is larger than {MAX_FILE_BYTES // 2**20} MB, the limit for uploads, writes and edits.")


def store(place: Place, content: bytes) -> None:
    with _draft(place, content) as draft:
        _put_in_place(draft, place)


def _replace(workspace: Workspace, place: Place, content: bytes, change: FileChange) -> FileChange:
    growth = quotas.cost_of_size(len(content)) - _cost_at(place)
    quotas.check_before_writing(workspace, growth)
    with _draft(place, content) as draft, _on_record(change, growth):
        _put_in_place(draft, place)
    return change


@contextmanager
def _draft(place: Place, content: bytes, mode: int = 0) -> Iterator[str]:
    draft = f".draft-{secrets.token_hex(8)}"
    descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o644, dir_fd=place.folder)
    try:
        with os.fdopen(descriptor, "wb") as file:
            with suppress(FileNotFoundError):
                os.fchmod(descriptor, os.stat(place.name, dir_fd=place.folder, follow_symlinks=False).st_mode & 0o777)
            if mode:
                os.fchmod(descriptor, mode)
            file.write(content)
            file.flush()
            os.fsync(descriptor)
        yield draft
    finally:
        with suppress(FileNotFoundError):
            os.unlink(draft, dir_fd=place.folder)


def _put_in_place(draft: str, place: Place) -> None:
    # A rename replaces whatever has the name by then, even a link, and never writes through it.
    os.rename(draft, place.name, src_dir_fd=place.folder, dst_dir_fd=place.folder)


@contextmanager
def _on_record(change: FileChange, growth: int) -> Iterator[None]:
    """The block makes the change, after the commit, since a commit can fail too."""
    workspace = change.workspace
    with transaction.atomic():
        workspace.owner.lock()
        quotas.require_room(workspace, growth)
        quotas.add_bytes(workspace, growth)
        change.save()
    try:
        yield
    except OSError:
        with transaction.atomic():
            quotas.add_bytes(workspace, -growth)
            change.delete()
        raise


def _cost_at(place: Place) -> int:
    try:
        return quotas.cost_of(os.stat(place.name, dir_fd=place.folder, follow_symlinks=False))
    except FileNotFoundError:
        return 0


@contextmanager
def _one_writer(workspace: Workspace) -> Iterator[None]:
    """Sessions and graph branches may share a workspace, and one's edit must not undo another's."""
    workspace.require_ready()
    try:
        with FileLock(workspace.storage / "lock", timeout=LOCK_SECONDS):
            yield
    except Timeout:
        raise Conflict("The workspace is busy with other writes. Try again.") from None


def _read(place: Place, limit: int) -> bytes:
    """One byte past the limit is enough to tell that the file is over it."""
    with open_at(place) as file:
        return file.read(limit + 1)


def _change(workspace: Workspace, place: Place, action: str, diff: Diff, author: Author) -> FileChange:
    fields = asdict(diff) | author_fields(author)
    return FileChange(workspace=workspace, path=storable(place.path), action=action, **fields)


def author_fields(author: Author) -> dict[str, str]:
    """The fields of a FileChange that say who made it."""
    of_call = ("agent_id", "transcript_id", "run_id", "call_id") if isinstance(author, CallContext) else ()
    return {name: getattr(author, name) for name in ("username", *of_call)}
