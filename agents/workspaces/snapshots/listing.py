"""Naming each file of a folder by its contents."""

import io
import os
import re
import stat
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from agents.workspaces.files import open_at, size_of
from agents.workspaces.paths import MAX_DEPTH, MAX_PATH_LENGTH, FileError, Place, locate
from agents.workspaces.walking import grant, walk

FILE, PROGRAM, LINK = "100644", "100755", "120000"
TRIES = 3
# A file's times are coarse, so they say nothing of a second write that soon after the first.
SETTLED_NS = 2 * 10**9
# `git apply` refuses a whole patch for one such path, in any spelling that some file system takes for .git.
IN_GIT_FOLDER = re.compile(r"(^|[/\\])(\.git|git~1)[. ]*($|[/\\:])", re.IGNORECASE)


class Entry(NamedTuple):
    mode: str
    blob: str
    size: int
    # While this stays the same, so does the file. Empty if that cannot be relied on.
    stamp: str


Listing = dict[str, Entry]
NameBlob = Callable[[BinaryIO, int], str]


def list_files(folder: Path, earlier: Listing, name_blob: NameBlob) -> Listing:
    """Only files that may differ from `earlier` are read. Raises FileError if a command keeps moving them."""
    for _ in range(TRIES - 1):
        with suppress(FileError):
            return _list_files(folder, earlier, name_blob)
    return _list_files(folder, earlier, name_blob)


def _list_files(folder: Path, earlier: Listing, name_blob: NameBlob) -> Listing:
    listing, settled = {}, time.time_ns() - SETTLED_NS
    with locate(folder, "") as top:
        for place, status in walk(top):
            if not (stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode)):
                continue
            if len(place.path) >= MAX_PATH_LENGTH or place.path.count("/") >= MAX_DEPTH:
                continue
            if IN_GIT_FOLDER.search(place.path):
                continue
            stamp = f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
            if (known := earlier.get(place.path)) and known.stamp == stamp:
                listing[place.path] = known
                continue
            with suppress(FileNotFoundError):
                entry = read_entry(place, status, name_blob)
                listing[place.path] = entry._replace(stamp=stamp) if status.st_ctime_ns < settled else entry
    return listing


def read_entry(place: Place, status: os.stat_result, name_blob: NameBlob) -> Entry:
    if stat.S_ISLNK(status.st_mode):
        target = os.fsencode(os.readlink(place.name, dir_fd=place.folder))
        return Entry(LINK, name_blob(io.BytesIO(target), len(target)), len(target), "")
    grant(place, status, stat.S_IRUSR)
    with open_at(place) as file:
        size = size_of(file)
        return Entry(PROGRAM if status.st_mode & stat.S_IXUSR else FILE, name_blob(file, size), size, "")
