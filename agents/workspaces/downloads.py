"""Sending a stored file so that no browser takes it for a page or a script of ours."""

import asyncio
from collections.abc import AsyncIterator
from posixpath import basename
from typing import BinaryIO

from django.http import StreamingHttpResponse

from agents.workspaces.files import open_file, size_of
from agents.workspaces.models import Workspace
from primer_site.core.files.downloads import ANY_BYTES, download_headers

BLOCK_BYTES = 2**18
# An <img> runs no script of an SVG. Opened by its address, it is a download like any other file.
IMAGE_TYPES = {
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".gif": "image/gif",
    ".webp": "image/webp",
    ".svg": "image/svg+xml",
}


class _Blocks:
    """Django reads a plain file whole into memory before it sends it over ASGI."""

    def __init__(self, file: BinaryIO) -> None:
        self.file = file
        self.size = size_of(file)

    async def __aiter__(self) -> AsyncIterator[bytes]:
        left = self.size
        while block := await asyncio.to_thread(self.file.read, min(left, BLOCK_BYTES)):
            left -= len(block)
            yield block

    def close(self) -> None:
        self.file.close()


def download(workspace: Workspace, path: str, media_type: str = ANY_BYTES) -> StreamingHttpResponse:
    blocks = _Blocks(open_file(workspace.folder(), path))
    name = "".join(character if character.isprintable() else "_" for character in basename(path))
    headers = download_headers(name, media_type) | {"Content-Length": str(blocks.size)}
    return StreamingHttpResponse(blocks, headers=headers)
