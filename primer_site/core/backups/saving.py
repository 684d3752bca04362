"""Writing a backup while primer runs."""

import json
import os
import tarfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from django.apps import apps
from django.conf import settings
from django.db import connection, transaction
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone

from primer_site.core.backups import FOLDERS, FORMAT, MANIFEST, PREFIXES, BackupError, tables
from primer_site.core.backups.files import add_folder
from primer_site.core.backups.stored_files import add_stored_files
from primer_site.core.secrets import keyring


@dataclass(frozen=True)
class Written:
    rows: int
    # Each file that could not be read, and why.
    left_out: list[str]


def back_up(path: Path) -> Written:
    """The file appears only once it is whole."""
    if path.exists():
        raise BackupError(f"{path} exists already. Name a new file.")
    if any(path.resolve().is_relative_to(settings.PRIMER_DATA_DIR / folder) for folder in (*FOLDERS, *PREFIXES)):
        raise BackupError("A backup cannot lie in a folder that it covers.")
    with TemporaryDirectory(dir=path.parent, prefix=".primer-") as scratch:
        rows, draft = Path(scratch, "rows"), Path(scratch, "draft")
        rows.mkdir()
        with _snapshot():
            count = sum(tables.dump(model, rows / f"{model._meta.db_table}.jsonl") for model in tables.models_in(apps))
        manifest = Path(scratch, MANIFEST)
        manifest.write_text(json.dumps(_manifest(), indent=2))
        draft.touch(0o600)
        with tarfile.open(draft, "w:gz", compresslevel=3) as archive:
            archive.add(manifest, MANIFEST)
            archive.add(rows, "rows")
            # After the rows, so that each file that a row names is there.
            left_out = [problem for folder in FOLDERS for problem in add_folder(archive, folder, scratch)]
            left_out += add_stored_files(archive, scratch)
        with draft.open("rb+") as whole:
            os.fsync(whole.fileno())
        draft.rename(path)
    return Written(count, left_out)


def _manifest() -> dict[str, object]:
    return {
        "format": FORMAT,
        "version": version("primer"),
        "made_at": timezone.now().isoformat(),
        "migrations": MigrationLoader(None).graph.leaf_nodes(),
        "key_check": keyring().encrypt(b"primer").decode(),
    }


@contextmanager
def _snapshot() -> Iterator[None]:
    """All tables as of one moment, without holding up a writer."""
    connection.ensure_connection()
    if connection.vendor == "sqlite":
        connection.transaction_mode = "DEFERRED"  # type: ignore[attr-defined]
    try:
        with transaction.atomic(), connection.cursor() as cursor:
            if connection.vendor == "postgresql":
                cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
                cursor.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
            yield
    finally:
        connection.close()
