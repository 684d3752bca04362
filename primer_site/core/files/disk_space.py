"""A full disk: telling it from other failures, reporting it, and keeping the last of the room for the database."""

import errno
import logging
import os
import shutil
import time
from tempfile import TemporaryFile

from django.conf import settings

from primer_site.core.errors import Refusal, database_code

logger = logging.getLogger(__name__)

MB = 2**20
MAX_RESERVED_BYTES = 256 * MB
PROBE_BYTES = 2**16
FAILURE_COUNTS_SECONDS = 5
NO_ROOM = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS}
# As PostgreSQL and SQLite name it. SQLite reports a quota or a size limit as a failed write.
DATABASE_HAS_NO_ROOM = {"53100", "SQLITE_FULL", "SQLITE_IOERR_WRITE", "SQLITE_IOERR_FSYNC", "SQLITE_IOERR_SHMSIZE"}

_database_failed_at: float | None = None


class StorageFull(Refusal):
    status = 507
    code = "storage_full"

    def __init__(self) -> None:
        super().__init__("primer's storage is full, so this could not be saved. An admin must free some disk space.")


def refuse(cause: object) -> StorageFull:
    logger.error("The storage is full: %s. Check PRIMER_DATA_DIR, the temporary folder and the database.", cause)
    return StorageFull()


def refusal_behind(error: BaseException | None) -> StorageFull | None:
    """Logs the cause too. Libraries wrap the first error in their own."""
    while error:
        if isinstance(error, StorageFull):
            return error
        if (isinstance(error, OSError) and error.errno in NO_ROOM) or note_database_error(error):
            return refuse(error)
        error = error.__cause__ or error.__context__
    return None


def note_database_error(error: BaseException) -> bool:
    """Whether the driver's error means that there is no room. The health check then fails for a while."""
    global _database_failed_at
    has_no_room = database_code(error) in DATABASE_HAS_NO_ROOM
    if has_no_room:
        _database_failed_at = time.monotonic()
    return has_no_room


def free_bytes() -> int:
    return shutil.disk_usage(settings.PRIMER_DATA_DIR).free


def room_for_files() -> int:
    """Negative once the disk is into the share that is kept for the database."""
    disk = shutil.disk_usage(settings.PRIMER_DATA_DIR)
    return disk.free - min(MAX_RESERVED_BYTES, disk.total // 20)


def is_nearly_full() -> bool:
    return room_for_files() < free_bytes() // 2


def require_room(size: int) -> None:
    if size > room_for_files():
        raise refuse(f"a file of {size:,} bytes would leave too little of the {free_bytes():,} that are free")


def write_problem() -> str:
    """Why nothing can be stored just now, or an empty text."""
    if _database_failed_at and time.monotonic() - _database_failed_at < FAILURE_COUNTS_SECONDS:
        return "the database has no room to write"
    try:
        with TemporaryFile(dir=settings.PRIMER_DATA_DIR) as probe:
            probe.write(os.urandom(PROBE_BYTES))
    except OSError as error:
        return f"the data folder cannot be written ({error.strerror})"
    return ""
