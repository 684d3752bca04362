"""Copying Django's default storage to and from a backup. A backup is the same whether that is a disk or a bucket."""

import os
import tarfile
import time
from collections.abc import Iterator
from pathlib import Path

from django.core.files import File
from django.core.files.storage import default_storage

from primer_site.core.backups import PREFIXES
from primer_site.core.backups.files import add_file


def stored_names(prefixes: tuple[str, ...] = PREFIXES) -> Iterator[str]:
    for prefix in prefixes:
        try:
            folders, files = default_storage.listdir(prefix)
        except FileNotFoundError:
            continue
        # Some programs mark a bucket's folder with an empty object, which is listed as ".".
        yield from (f"{prefix}/{name}" for name in sorted(files) if name != ".")
        yield from stored_names(tuple(f"{prefix}/{name}" for name in sorted(folders)))


def add_stored_files(archive: tarfile.TarFile, scratch: str) -> list[str]:
    """Returns what was left out, and why. A store that is away fails the whole backup."""
    left_out = []
    for name in stored_names():
        try:
            source = default_storage.open(name)
        except FileNotFoundError:
            continue
        except OSError as error:
            left_out.append(f"{name!r}: {error.strerror}.")
            continue
        member = tarfile.TarInfo(f"files/{name}")
        member.mode, member.mtime = 0o600, int(time.time())
        add_file(archive, member, source, scratch)
    return left_out


def replace_stored_files(unpacked: Path) -> None:
    # A restore that was cut short has left some.
    for name in stored_names():
        default_storage.delete(name)
    for prefix in PREFIXES:
        for path in (Path(folder, name) for folder, _, names in os.walk(unpacked / prefix) for name in names):
            # A link would copy a file of this host into the storage.
            if path.resolve() == unpacked.resolve() / path.relative_to(unpacked):
                with path.open("rb") as file:
                    default_storage.save(path.relative_to(unpacked).as_posix(), File(file))
                path.unlink()
