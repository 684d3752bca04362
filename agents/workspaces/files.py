"""Reading a workspace's folder. Nothing here follows a link or waits on a pipe."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from posixpath import basename, join
from typing import BinaryIO, Literal

from agents.workspaces.paths import OPEN_FOLDER, FileError, Place, locate
from primer_site.core.text import storable

MAX_ENTRIES = 50_000

Kind = Literal["file", "folder", "link", "special"]
_KINDS: dict[int, Kind] = {stat.S_IFREG: "file", stat.S_IFDIR: "folder", stat.S_IFLNK: "link"}


@dataclass(frozen=True)
class Entry:
    name: str
    path: str
    kind: Kind
    size: int
    modified_at: datetime


def entry_at(place: Place) -> Entry:
    status = os.stat(place.name, dir_fd=place.folder, follow_symlinks=False)
    kind = _KINDS.get(stat.S_IFMT(status.st_mode), "special")
    # A command can set any time, and datetime cannot hold them all.
    modified_at = datetime.fromtimestamp(min(max(status.st_mtime, 0), 2**33), UTC)
    path = storable(place.path)  # A file name may not be valid UTF-8 either.
    return Entry(basename(path), path, kind, status.st_size if kind == "file" else 0, modified_at)


def describe(root: Path, path: str) -> Entry:
    with locate(root, path) as place:
        return entry_at(place)


@contextmanager
def children_of(place: Place) -> Iterator[list[Place]]:
    """What a folder holds, by name, up to MAX_ENTRIES."""
    folder = os.open(place.name, OPEN_FOLDER, dir_fd=place.folder)
    try:
        with os.scandir(folder) as found:
            names = sorted(each.name for each in islice(found, MAX_ENTRIES))
        yield [Place(folder, name, join(place.path, name)) for name in names]
    finally:
        os.close(folder)


def list_folder(root: Path, path: str) -> list[Entry]:
    """Folders come first."""
    entries = []
    with locate(root, path) as place, children_of(place) as children:
        for child in children:
            with suppress(FileNotFoundError):
                entries.append(entry_at(child))
    return sorted(entries, key=lambda entry: entry.kind != "folder")


def open_at(place: Place) -> BinaryIO:
    descriptor = os.open(place.name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=place.folder)
    mode = os.fstat(descriptor).st_mode
    if stat.S_ISREG(mode):
        return os.fdopen(descriptor, "rb")
    os.close(descriptor)
    raise FileError(f"{place.path or '.'} is {'a folder' if stat.S_ISDIR(mode) else 'a pipe or device'}, not a file.")


def open_file(root: Path, path: str) -> BinaryIO:
    with locate(root, path) as place:
        return open_at(place)


def size_of(file: BinaryIO) -> int:
    return os.fstat(file.fileno()).st_size


def is_binary(content: bytes) -> bool:
    return b"\0" in content
