"""What the file browser shows of a file."""

from base64 import b64encode
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from agents.workspaces.files import is_binary, open_file, size_of

MAX_TEXT_BYTES = 2**18
MAX_IMAGE_BYTES = 2**22
# Not SVG, which is a document and shows as text.
IMAGE_TYPES = {".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg", ".gif": "gif", ".webp": "webp"}


@dataclass(frozen=True)
class Preview:
    text: str = ""
    is_cut: bool = False
    image_url: str = ""


def preview_of(root: Path, path: str) -> Preview:
    image_type = IMAGE_TYPES.get(PurePosixPath(path).suffix.lower())
    with open_file(root, path) as file:
        size = size_of(file)
        if image_type and 0 < size <= MAX_IMAGE_BYTES:
            return Preview(image_url=f"data:image/{image_type};base64,{b64encode(file.read(size)).decode()}")
        content = file.read(MAX_TEXT_BYTES)
    return Preview() if is_binary(content) else Preview(content.decode("utf-8-sig", "replace"), size > len(content))
