"""Turning a path into an open folder and a name, without ever leaving the workspace.

A running command can swap any name for a link at any moment, so a path is never checked first and opened later. It is
walked one name at a time from open folders, and the kernel is never allowed to follow a link.
"""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from primer_site.core.errors import Refusal
from primer_site.core.files import disk_space

# Where commands see the workspace. Paths and links that start with it mean the same to the file tools.
MOUNT = "/workspace"
MAX_PATH_LENGTH = 1024
MAX_DEPTH = 40
MAX_LINKS = 40
OPEN_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW


SKILLS_FOLDER = ".skills"


class FileError(Refusal):
    status = 400
    code = "bad_path"


class NoSuchFile(FileError):
    status = 404
    code = "not_found"


@dataclass(frozen=True)
class Place:
    folder: int  # An open descriptor.
    name: str  # "." for the folder itself.
    path: str  # From the workspace's top, with no link or `..` left in it.


@contextmanager
def locate(root: Path, path: str, *, make_folders: bool = False, follow_last_link: bool = True) -> Iterator[Place]:
    """Raises FileError or StorageFull, also in place of any OSError from the block. That undoes `make_folders`."""
    if len(path) > MAX_PATH_LENGTH:
        raise FileError(f"A path may have at most {MAX_PATH_LENGTH:,} characters.")
    if "\0" in path:
        raise FileError("A path cannot hold a NUL character.")
    walk = _Walk(root, path)
    try:
        yield walk.to_the_end(make_folders, follow_last_link)
        walk.made.clear()
    except FileNotFoundError:
        raise NoSuchFile(f"{path} does not exist.") from None
    except OSError as error:
        raise disk_space.refusal_behind(error) or FileError(f"{path or '.'}: {error.strerror}.") from None
    finally:
        for parent, name in reversed(walk.made):
            with suppress(OSError):
                os.rmdir(name, dir_fd=parent)
        for folder in walk.folders:
            os.close(folder)


class _Walk:
    def __init__(self, root: Path, path: str) -> None:
        self.root = root
        self.path = path
        self.folders: list[int] = []
        self.names: list[str] = []
        self.ahead: list[str] = []
        self.made: list[tuple[int, str]] = []
        self.links = 0

    def to_the_end(self, make_folders: bool, follow_last_link: bool) -> Place:
        self.folders.append(os.open(self.root, OPEN_FOLDER))
        self.take(self.path)
        while self.ahead:
            name = self.ahead.pop(0)
            if name == "..":
                self.leave()
            elif (self.ahead or follow_last_link) and (target := self.link_target(name)):
                self.take(target)
            elif self.ahead:
                self.enter(name, make_folders and ".." not in self.ahead)
            else:
                return Place(self.folders[-1], name, "/".join([*self.names, name]))
        return Place(self.folders[-1], ".", "/".join(self.names))

    def take(self, path: str) -> None:
        if path.startswith("/"):
            if not f"{path}/".startswith(f"{MOUNT}/"):
                raise self.outside()
            path = path.removeprefix(MOUNT)
            while self.names:
                self.leave()
        self.ahead[:0] = [name for name in path.split("/") if name not in ("", ".")]
        if len(self.names) + len(self.ahead) > MAX_DEPTH:
            raise FileError(f"A path may be at most {MAX_DEPTH} names deep.")

    def link_target(self, name: str) -> str:
        try:
            target = os.readlink(name, dir_fd=self.folders[-1])
        except OSError:
            return ""
        self.links += 1
        if self.links > MAX_LINKS:
            raise OSError(errno.ELOOP, os.strerror(errno.ELOOP))
        return target

    def enter(self, name: str, make: bool) -> None:
        if make:
            with suppress(FileExistsError):
                os.mkdir(name, dir_fd=self.folders[-1])
                self.made.append((self.folders[-1], name))
        self.folders.append(os.open(name, OPEN_FOLDER, dir_fd=self.folders[-1]))
        self.names.append(name)

    def leave(self) -> None:
        if not self.names:
            raise self.outside()
        self.names.pop()
        self.made.clear()
        os.close(self.folders.pop())

    def outside(self) -> FileError:
        return FileError(f"{self.path} leads outside the workspace. Use a path relative to its top.", "outside")
