import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager

import click
import django
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import OperationalError

from primer_site.core.backups import CUT_SHORT, UNFINISHED, BackupError
from primer_site.core.errors import Refusal
from primer_site.core.files import disk_space


@contextmanager
def plain_errors() -> Iterator[None]:
    """What an operator can put right is shown without a traceback."""
    try:
        yield
    except (ImproperlyConfigured, BackupError, Refusal, OSError) as error:
        raise click.ClickException(str(error)) from error
    except OperationalError as error:
        is_full = disk_space.note_database_error(error.__cause__ or error)
        problem = "The database's storage is full" if is_full else "The database cannot be reached"
        raise click.ClickException(f"{problem}: {error}") from error


@plain_errors()
def set_up_django() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "primer_site.settings")
    # Garbage collection is paused during imports, where it would take a fifth of a command's time.
    gc.disable()
    try:
        django.setup()
    finally:
        gc.freeze()
        gc.enable()


@plain_errors()
def prepare(needs_secrets: bool = True) -> None:
    set_up_django()
    from primer_site.core.backups.secret_key import check_key
    from primer_site.core.db.migrating import migrate

    if (settings.PRIMER_DATA_DIR / UNFINISHED).exists():
        raise BackupError(CUT_SHORT)
    migrate()
    if needs_secrets:
        check_key()
