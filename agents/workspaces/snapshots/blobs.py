"""The contents of files, stored as git's loose objects, so that git can compare them."""

import errno
import hashlib
import secrets
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

BLOCK_BYTES = 2**20


def name_of(file: BinaryIO, size: int) -> str:
    digest = hashlib.sha1(usedforsecurity=False)
    for block in _as_object(file, size):
        digest.update(block)
    return digest.hexdigest()


def _as_object(file: BinaryIO, size: int) -> Iterator[bytes]:
    file.seek(0)
    yield b"blob %d\0" % size
    while size:
        if not (block := file.read(min(size, BLOCK_BYTES))):
            raise OSError(errno.EBUSY, "A file was cut short while it was being read")
        size -= len(block)
        yield block


@dataclass(frozen=True)
class Blobs:
    folder: Path

    def path_of(self, name: str) -> Path:
        return self.folder / name[:2] / name[2:]

    def add(self, file: BinaryIO, size: int) -> str:
        """Gives the name of what was stored, which is not an earlier `name_of` if a command has written since."""
        self.folder.mkdir(parents=True, exist_ok=True)
        draft = self.folder / f"draft-{secrets.token_hex(8)}"
        digest, packer = hashlib.sha1(usedforsecurity=False), zlib.compressobj(1)
        try:
            with draft.open("wb") as out:
                for block in _as_object(file, size):
                    digest.update(block)
                    out.write(packer.compress(block))
                out.write(packer.flush())
            (path := self.path_of(digest.hexdigest())).parent.mkdir(exist_ok=True)
            draft.rename(path)
        finally:
            draft.unlink(missing_ok=True)
        return digest.hexdigest()

    def read(self, name: str, limit: int) -> bytes:
        """One byte past the limit is enough to tell that it is over it."""
        unpacker, content, most = zlib.decompressobj(), b"", limit + 64
        with self.path_of(name).open("rb") as file:
            while len(content) < most and (block := file.read(BLOCK_BYTES)):
                content += unpacker.decompress(block, most - len(content))
        return content.partition(b"\0")[2][: limit + 1]

    def keep_only(self, names: set[str]) -> None:
        for path in self.folder.glob("??/*"):
            if path.parent.name + path.name not in names:
                path.unlink()

    def size(self) -> int:
        return sum(path.stat().st_blocks * 512 for path in self.folder.glob("??/*"))
