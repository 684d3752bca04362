"""Visiting all that a folder holds, however deep it is and whatever permissions a command has left on it."""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from posixpath import join

from agents.workspaces.paths import MAX_PATH_LENGTH, OPEN_FOLDER, Place

READ = stat.S_IRUSR | stat.S_IXUSR


@dataclass(frozen=True)
class _Level:
    name: str
    path: str
    status: os.stat_result
    names_left: list[str]


def walk(top: Place, permissions: int = READ) -> Iterator[tuple[Place, os.stat_result]]:
    """Each entry below `top`, a folder after what it holds. A folder that lacks `permissions` is given them.

    Only one folder is open at a time, and no link is followed. Raises OSError if a folder is moved under the walk.
    """
    folder = _open(top, os.stat(top.name, dir_fd=top.folder, follow_symlinks=False), permissions)
    try:
        levels = [_level(top, folder)]
        while levels[-1].names_left or len(levels) > 1:
            if not levels[-1].names_left:
                done, left = levels.pop(), folder
                folder = os.open("..", OPEN_FOLDER, dir_fd=left)
                os.close(left)
                if not os.path.samestat(os.fstat(folder), levels[-1].status):
                    raise OSError(errno.EBUSY, "A folder was moved while it was being read")
                yield Place(folder, done.name, done.path), done.status
                continue
            name = levels[-1].names_left.pop()
            place = Place(folder, name, join(levels[-1].path, name)[-MAX_PATH_LENGTH:])
            try:
                status = os.stat(name, dir_fd=folder, follow_symlinks=False)
                inner = _open(place, status, permissions) if stat.S_ISDIR(status.st_mode) else None
            except (FileNotFoundError, PermissionError):
                # The second is for another account's folder, which no command can have filled.
                continue
            if inner is None:
                yield place, status
                continue
            os.close(folder)
            folder = inner
            levels.append(_level(place, folder))
    finally:
        os.close(folder)


def _level(place: Place, folder: int) -> _Level:
    return _Level(place.name, place.path, os.fstat(folder), os.listdir(folder))


def _open(place: Place, status: os.stat_result, permissions: int) -> int:
    grant(place, status, permissions)
    return os.open(place.name, OPEN_FOLDER, dir_fd=place.folder)


def grant(place: Place, status: os.stat_result, permissions: int) -> None:
    """Give back permissions that a command has taken away."""
    if status.st_mode & permissions != permissions:
        # Python raises these if the name has become a link, which opening it then refuses.
        with suppress(NotImplementedError, ValueError):
            mode = stat.S_IMODE(status.st_mode) | permissions
            os.chmod(place.name, mode, dir_fd=place.folder, follow_symlinks=False)
