"""The `primer` command. Modules that need Django are imported once it is set up."""

import os

import click
import django
from django.contrib.auth import get_user_model
from django.core.exceptions import ImproperlyConfigured, ValidationError
from django.db import OperationalError


def prepare() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "primer_site.settings")
    try:
        django.setup()
        from primer_site.core.schema import migrate

        migrate()
    except ImproperlyConfigured as error:
        raise click.ClickException(str(error)) from error
    except OperationalError as error:
        raise click.ClickException(f"The database cannot be reached: {error}") from error


@click.group()
@click.version_option(package_name="primer")
def main() -> None:
    """Define LLM agents, run them, and decide what they may do."""


@main.command()
@click.option("--host", default="127.0.0.1", show_default=True)
@click.option("--port", default=8000, show_default=True, type=click.IntRange(0, 65535))
def serve(host: str, port: int) -> None:
    """Serve the console and the API. Without PRIMER_REDIS_URL, run the turns too."""
    prepare()
    from django.conf import settings

    from primer_site import process
    from primer_site.console.setup import setup_link

    link = setup_link()

    def announce(address: str) -> None:
        address = settings.PRIMER_PUBLIC_URL or address
        click.echo(f"primer is at {address}/")
        if link:
            click.echo(f"Create the admin with this one-time link: {address}{link}")

    try:
        process.serve(host, port, announce)
    except OSError as error:
        raise click.ClickException(str(error)) from error


@main.command()
def worker() -> None:
    """Run turns, when scaled out."""
    prepare()
    from django.conf import settings

    from primer_site import process

    if not settings.PRIMER_REDIS_URL:
        raise click.ClickException("A worker needs PRIMER_REDIS_URL. Without it, `primer serve` runs the turns itself.")
    process.work(lambda: click.echo("primer worker is ready"))


@main.command()
@click.argument("agent_id", metavar="AGENT")
@click.option("--version", type=click.IntRange(1, 2**31 - 1), help="The agent's newest by default.")
@click.option("--provider", default="", help="In place of the version's.")
@click.option("--model", default="", help="In place of the version's.")
@click.option("--user", "username", help="Whose usage it counts as. The first admin by default.")
@click.option("--timeout", default=600, show_default=True, type=click.IntRange(1), help="In seconds, for all checks.")
def check(agent_id: str, version: int | None, provider: str, model: str, username: str | None, timeout: int) -> None:
    """Replay an agent's checks. Exits with 0 if all pass, 1 if any fails, and 2 if they cannot be run."""
    prepare()
    from agents.replays.command import CannotCheck, check_agent
    from agents.replays.starting import Trial

    try:
        verdicts = check_agent(agent_id, username, Trial(version, provider, model), timeout)
    except CannotCheck as error:
        raise click.UsageError(str(error)) from error
    for check_id, verdict in verdicts.items():
        click.echo("\n    ".join([f"{verdict.status}  {check_id}", *verdict.failures]))
    failed = sum(bool(verdict.failures) for verdict in verdicts.values())
    click.echo(f"{len(verdicts) - failed} passed, {failed} failed")
    raise SystemExit(1 if failed else 0)


@main.command()
@click.argument("name")
@click.option("--role", type=click.Choice(["admin", "operator", "member"]), default="member", show_default=True)
def createuser(name: str, role: str) -> None:
    """Create a user. The password comes from PRIMER_PASSWORD, else a prompt."""
    prepare()
    from primer_site.core import audit

    user = get_user_model()(username=name, role=role)
    user.set_password(
        os.environ.get("PRIMER_PASSWORD") or click.prompt("Password", hide_input=True, confirmation_prompt=True)
    )
    try:
        user.full_clean()
    except ValidationError as error:
        raise click.ClickException(" ".join(error.messages)) from error
    user.save()
    audit.record(None, "create", "user", name, {"role": [None, role]})
    click.echo(f"Created the {role} {name}.")


@main.command()
@click.argument("name")
@click.option("--label", default="command line", show_default=True, help="The token's name in the console.")
def token(name: str, label: str) -> None:
    """Print a new API token for a user."""
    prepare()
    from primer_site.core.tokens import issue_token

    user = get_user_model().objects.filter(username=name, is_active=True).first()
    if user is None:
        raise click.ClickException(f"There is no active user named {name}. Make one with `primer createuser`.")
    click.echo(issue_token(user, label, actor=None))


@main.command(add_help_option=False, context_settings={"ignore_unknown_options": True})
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def harness(arguments: tuple[str, ...]) -> None:
    """Check, install and export folders of definitions."""
    prepare()
    from primer_site.harnesses import commands

    commands.harness.main(arguments, prog_name="primer harness")
