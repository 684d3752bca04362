"""What the file browser shows of a file."""

from base64 import b64encode
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from agents.workspaces import downloads
from agents.workspaces.files import is_binary, open_file, size_of
from agents.workspaces.texts import as_utf8
from primer_site.core.documents.reader import NotRead

MAX_TEXT_BYTES = 2**18
MAX_IMAGE_BYTES = 2**22
# Not SVG, which is a document and shows as text.
IMAGE_TYPES = {suffix: media_type for suffix, media_type in downloads.IMAGE_TYPES.items() if suffix != ".svg"}


@dataclass(frozen=True)
class Preview:
    text: str = ""
    is_cut: bool = False
    image_url: str = ""
    # Why a document could not be read.
    problem: str = ""


def preview_of(root: Path, path: str) -> Preview:
    image_type = IMAGE_TYPES.get(PurePosixPath(path).suffix.lower())
    with open_file(root, path) as file:
        size = size_of(file)
        if image_type and 0 < size <= MAX_IMAGE_BYTES:
            return Preview(image_url=f"data:{image_type};base64,{b64encode(file.read(size)).decode()}")
        try:
            content = as_utf8(PurePosixPath(path).name, file).read(MAX_TEXT_BYTES + 1)
        except NotRead as refusal:
            return Preview(problem="" if refusal.code == "unsupported_type" else refusal.detail)
    if is_binary(content):
        return Preview()
    return Preview(content[:MAX_TEXT_BYTES].decode("utf-8-sig", "replace"), len(content) > MAX_TEXT_BYTES)
