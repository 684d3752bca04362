"""Copying folders that sessions are writing to. Nothing that one of them does may spoil the whole backup."""

import errno
import os
import shutil
import tarfile
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO

from django.conf import settings

# A longer one might not fit below the folder that a restore unpacks into.
MAX_PATH_BYTES = 1_024
IN_MEMORY_BYTES = 8 * 2**20


def add_folder(archive: tarfile.TarFile, folder: str, scratch: str) -> list[str]:
    """Links are stored as links. Returns what was left out, and why."""
    left_out, waiting = [], [settings.PRIMER_DATA_DIR / folder]
    while waiting:
        path = waiting.pop()
        try:
            member = _member(archive, path)
            if member is None or member.isdev():
                continue
            if member.isdir():
                waiting += sorted(path.iterdir(), reverse=True)
            source = open(path, "rb", opener=_without_following) if member.isfile() else None  # noqa: SIM115
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError as error:
            left_out.append(f"{str(path)!r}: {error.strerror}.")
            continue
        if source:
            add_file(archive, member, source, scratch)
        else:
            archive.addfile(member)
    return left_out


def _member(archive: tarfile.TarFile, path: Path) -> tarfile.TarInfo | None:
    name = Path("files", path.relative_to(settings.PRIMER_DATA_DIR))
    if len(bytes(name)) > MAX_PATH_BYTES:
        raise OSError(errno.ENAMETOOLONG, f"Its path is longer than {MAX_PATH_BYTES:,} bytes")
    # A hard link is stored as a copy, since the file that it would name may have been left out.
    archive.inodes.clear()  # type: ignore[attr-defined]
    return archive.gettarinfo(path, str(name))


def _without_following(path: str, flags: int) -> int:
    """The file may have become a link or a pipe since it was looked at."""
    return os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK)


def add_file(archive: tarfile.TarFile, member: tarfile.TarInfo, source: IO[bytes], scratch: str) -> None:
    """A tar states a file's size before its bytes, so they come from a copy that cannot shrink."""
    with source, SpooledTemporaryFile(IN_MEMORY_BYTES, dir=scratch) as copy:
        shutil.copyfileobj(source, copy)
        member.size = copy.tell()
        copy.seek(0)
        archive.addfile(member, copy)
