import asyncio
from pathlib import Path

import click
from django.conf import settings

from primer_site.cli.preparing import plain_errors, prepare, set_up_django
from primer_site.data_dir import KEY_FILE, RETIRED_KEYS_FILE, keep_secret_keys, new_secret_key, retire_secret_keys

forget_secrets_option = click.option(
    "--forget-secrets", is_flag=True, help="Empty the secrets whose key is lost, so that they can be entered again."
)


@click.command()
@click.option(
    "--provider", metavar="ID", help="Instead, hold a short real conversation with this provider, and say what works."
)
@click.option("--model", default="", help="With --provider: the model to try, if not its first.")
def doctor(provider: str | None, model: str) -> None:
    """Check the install, and say how to fix what fails. Exits with 1 if anything does."""
    set_up_django()
    from primer_site.doctor import examine, examine_provider

    all_is_well = True
    for finding in examine_provider(provider, model) if provider else examine():
        verdict = click.style("ok  ", fg="green") if finding.is_ok else click.style("FAIL", fg="red")
        click.echo(f"{verdict}  {finding.subject}: {finding.detail}")
        all_is_well &= finding.is_ok
    raise SystemExit(0 if all_is_well else 1)


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@plain_errors()
def backup(file: Path) -> None:
    """Write rows, workspaces, attachments and documents to FILE, a .tar.gz. primer may be running."""
    prepare()
    from primer_site.core.backups.saving import back_up

    key = "PRIMER_SECRET_KEY" if settings.PRIMER_SECRET_KEY else settings.PRIMER_DATA_DIR / KEY_FILE
    written = back_up(file)
    for problem in written.left_out:
        click.echo(f"Left out {problem}", err=True)
    click.echo(f"Wrote {written.rows:,} rows and the files to {file}.")
    click.echo(f"The secret key is not in it, and a restore needs it. Keep a copy of {key} in another place.")


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@forget_secrets_option
@plain_errors()
def restore(file: Path, forget_secrets: bool) -> None:
    """Load a backup into an empty install, on either database."""
    set_up_django()
    from primer_site.core.backups import restoring

    restoring.restore(file, forget_secrets)
    click.echo(f"Restored {file}. Work that was unfinished waits for an operator in the Inbox.")


@click.command()
@plain_errors()
def install_packages() -> None:
    """Install pandas, matplotlib and openpyxl for the commands that agents run. primer may be running."""
    set_up_django()
    from agents.workspaces.installing import install
    from primer_site.core.runtime.jobs import JobError

    async def show(progress: str) -> None:
        click.echo(progress)

    try:
        asyncio.run(install(show))
    except JobError as error:
        raise click.ClickException(str(error)) from None
    click.echo("Python in the sandbox now has pandas, matplotlib and openpyxl.")


@click.command()
@forget_secrets_option
@plain_errors()
def rotate_key(forget_secrets: bool) -> None:
    """Encrypt the stored secrets under a new key. Stop primer first.

    A key that is kept in the data folder is replaced. Otherwise, set PRIMER_SECRET_KEY to the new key and
    PRIMER_OLD_SECRET_KEY to the old one.
    """
    prepare(needs_secrets=not forget_secrets)
    from primer_site.core import audit
    from primer_site.core.backups import secret_key
    from primer_site.core.runtime import worker

    if worker.live_workers().exists():
        raise click.ClickException("primer is running, and would go on with the old key. Stop it first.")
    if is_kept := not settings.PRIMER_SECRET_KEY:
        settings.SECRET_KEY_FALLBACKS = [settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS]
        settings.SECRET_KEY = new_secret_key()
        # Both keys are on disk while the rows change, so a crash loses nothing.
        keep_secret_keys(settings.PRIMER_DATA_DIR, [settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS])
    elif not (settings.SECRET_KEY_FALLBACKS or forget_secrets):
        raise click.ClickException("Set PRIMER_SECRET_KEY to the new key and PRIMER_OLD_SECRET_KEY to the old one.")
    forgotten = secret_key.encrypt_anew(forget_unreadable=forget_secrets)
    if is_kept:
        retire_secret_keys(settings.PRIMER_DATA_DIR, settings.SECRET_KEY_FALLBACKS)
        keep_secret_keys(settings.PRIMER_DATA_DIR, [settings.SECRET_KEY])
    audit.record(None, "rotate", "secret key", "")
    click.echo("The stored secrets are under the new key. Earlier backups still need the old one.")
    if is_kept:
        click.echo(f"The old key is in {settings.PRIMER_DATA_DIR / RETIRED_KEYS_FILE}. Move that to a safe place.")
    if forgotten:
        click.echo(f"{forgotten} could not be read and were emptied. `primer doctor` shows what now fails.")
