"""Where uploaded files are kept. Code reaches them through Django's `default_storage`."""

import os
from typing import Any

from django.core.files.storage import FileSystemStorage

from primer_site.core.errors import Refusal


class StorageAway(Refusal):
    status = 503
    code = "storage_unavailable"

    def __init__(self) -> None:
        super().__init__("primer's file store cannot be reached, or refused. Try again. The log has the cause.")


class DataFolderStorage(FileSystemStorage):
    """A file is on the disk before any row names it, and a failed write leaves nothing behind."""

    def _save(self, name: str, content: Any) -> str:
        try:
            name = super()._save(name, content)  # type: ignore[misc]
            with self.open(name, "rb+") as file:
                os.fsync(file.fileno())
        except OSError:
            self.delete(name)
            raise
        return name
