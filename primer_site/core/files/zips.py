import io
import zipfile
from collections.abc import Mapping


def zipped(folder: str, files: Mapping[str, str | bytes]) -> bytes:
    """A zip with the files, by their paths, inside one folder."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for path, data in files.items():
            archive.writestr(f"{folder}/{path}", data)
    return content.getvalue()
