"""Loading a backup into an empty install. The schema is first built as it was, then migrated with the rows in it."""

import json
import shutil
import sys
import zlib
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from cryptography.fernet import InvalidToken
from django.conf import settings
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor

from primer_site.core import audit
from primer_site.core.backups import FOLDERS, FORMAT, MANIFEST, UNFINISHED, BackupError, secret_key, tables
from primer_site.core.backups.stored_files import replace_stored_files, stored_names
from primer_site.core.db.migrating import create_from_models, migrate
from primer_site.core.models import User, Worker
from primer_site.core.registry import Registry
from primer_site.core.runtime import worker
from primer_site.core.secrets import keyring

# Debian 12's Python has no extraction filters.
if TYPE_CHECKING or sys.version_info >= (3, 11, 4):
    import tarfile
else:
    from backports import tarfile

# The install that was backed up may have gone on. Each of these keeps some unfinished work from happening twice.
after_restore: Registry[Callable[[], None]] = Registry()


def restore(path: Path, forget_secrets: bool = False) -> None:
    marker = settings.PRIMER_DATA_DIR / UNFINISHED
    if not marker.exists():
        _require_empty_install()
    with TemporaryDirectory(dir=settings.PRIMER_DATA_DIR, prefix=".restore-") as scratch:
        manifest = _unpack(path, Path(scratch), forget_secrets)
        marker.touch()
        _load_rows(Path(scratch, "rows"), [tuple(each) for each in manifest["migrations"]])
        for folder in FOLDERS:
            shutil.rmtree(settings.PRIMER_DATA_DIR / folder, ignore_errors=True)
            if (unpacked := Path(scratch, "files", folder)).is_dir():
                shutil.move(unpacked, settings.PRIMER_DATA_DIR / folder)
        replace_stored_files(Path(scratch, "files"))
    migrate()
    secret_key.encrypt_anew(forget_unreadable=forget_secrets)
    for hold_back in after_restore:
        hold_back()
    audit.record(None, "restore", "backup", path.name[:200], {"made_at": [None, manifest["made_at"]]})
    marker.unlink()


def _require_empty_install() -> None:
    existing = connection.introspection.table_names()
    if Worker._meta.db_table in existing and worker.live_workers().exists():
        raise BackupError("primer is running here, and would start the restored work unasked. Stop it first.")
    has_users = User._meta.db_table in existing and User.objects.exists()
    if has_users or any(any((settings.PRIMER_DATA_DIR / folder).glob("*")) for folder in FOLDERS):
        raise BackupError(
            "This install is in use, and a restore would overwrite it. "
            "Point PRIMER_DATA_DIR at a new folder, and PRIMER_DATABASE_URL, if set, at an empty database."
        )
    if any(stored_names()):
        advice = "PRIMER_S3_PREFIX at a new prefix" if settings.PRIMER_S3_BUCKET else "PRIMER_DATA_DIR at a new folder"
        raise BackupError(f"This install's storage is in use, and a restore would overwrite it. Point {advice}.")


def _unpack(path: Path, scratch: Path, forget_secrets: bool) -> dict[str, Any]:
    try:
        with tarfile.open(path, "r:gz") as archive:
            first = archive.next()
            if first is None or first.name != MANIFEST or not (file := archive.extractfile(first)):
                raise BackupError(f"{path} is not a backup of primer: it does not start with {MANIFEST}.")
            manifest = json.load(file)
            _check(manifest, forget_secrets)
            archive.extractall(scratch, filter=_inside)
    except (tarfile.TarError, EOFError, zlib.error, ValueError, KeyError) as error:
        raise BackupError(f"{path} is damaged, or is not a backup of primer: {error}") from error
    return manifest


def _inside(member: tarfile.TarInfo, scratch: str) -> tarfile.TarInfo | None:
    """A workspace's link may point anywhere, as in a virtual environment. Nothing is written through one."""
    safe = (tarfile.tar_filter if member.issym() else tarfile.data_filter)(member, scratch)
    return safe and safe.replace(uid=None, gid=None, uname=None, gname=None)  # type: ignore[arg-type]


def _check(manifest: dict[str, Any], forget_secrets: bool) -> None:
    known = MigrationExecutor(connection).loader.graph.nodes
    if manifest["format"] > FORMAT or any(tuple(each) not in known for each in manifest["migrations"]):
        raise BackupError(f"A newer primer made this backup ({manifest['version']}). Upgrade first.")
    try:
        keyring().decrypt(manifest["key_check"])
    except InvalidToken:
        if not forget_secrets:
            raise BackupError(
                "This backup was made under another secret key. Set PRIMER_SECRET_KEY to that key, or copy its "
                f"secret.key into {settings.PRIMER_DATA_DIR}. If the key is lost, add --forget-secrets."
            ) from None


def _load_rows(folder: Path, migrations: list[Any]) -> None:
    # An empty install may have a later schema than the backup's.
    with connection.schema_editor() as editor:
        for table in connection.introspection.table_names():
            if table in {*connection.introspection.django_table_names(), "django_migrations"}:
                editor.execute(editor.sql_delete_table % {"table": editor.quote_name(table)})
    executor = MigrationExecutor(connection)
    if set(executor.loader.graph.leaf_nodes()) <= set(migrations):
        create_from_models()
        state = executor.loader.project_state()
    else:
        state = executor.migrate(migrations)
    models = {model._meta.db_table: model for model in tables.models_in(state.apps)}
    with transaction.atomic():
        for file in folder.iterdir():
            tables.load(models[file.stem], file)
