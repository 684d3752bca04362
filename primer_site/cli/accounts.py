import os
from datetime import timedelta

import click
from django.contrib.auth import get_user_model
from django.core.exceptions import ValidationError
from django.utils import timezone

from primer_site.cli.preparing import prepare
from primer_site.core.errors import words_of


@click.command()
@click.argument("name")
@click.option("--role", type=click.Choice(["admin", "operator", "member"]), default="member", show_default=True)
def createuser(name: str, role: str) -> None:
    """Create a user. The password comes from PRIMER_PASSWORD, else a prompt."""
    prepare()
    from primer_site.core import audit

    user = get_user_model()(username=name, role=role)
    user.set_password(_ask_password())
    try:
        user.full_clean()
    except ValidationError as error:
        raise click.ClickException(words_of(error)) from error
    user.save()
    audit.record(None, "create", "user", name, {"role": [None, role]})
    click.echo(f"Created the {role} {name}.")


@click.command()
@click.argument("name")
@click.option("--keep-access", is_flag=True, help="It was only forgotten: keep their tokens, Slack links and triggers.")
def resetpassword(name: str, keep_access: bool) -> None:
    """Set a user's password, and end all that acts as them. It comes from PRIMER_PASSWORD, else a prompt."""
    prepare()
    from primer_site.core.accounts import standing_access, users

    if (user := get_user_model().objects.filter(username=name).first()) is None:
        raise click.ClickException(f"There is no user named {name}.")
    password = _ask_password()
    ended = "" if keep_access else standing_access.describe(user)
    try:
        users.set_password(user, password, actor=None, end_access=not keep_access)
    except ValidationError as error:
        raise click.ClickException(words_of(error)) from error
    click.echo(f"Reset the password of {name}." + (f" That ended their {ended}." if ended else ""))


@click.command()
@click.argument("name")
@click.option("--label", default="command line", show_default=True, help="The token's name in the console.")
@click.option("--days", type=click.IntRange(1, 36_500), help="Let it expire after this many days.")
@click.option("--agent", "agents", multiple=True, help="Limit it to this agent. May be given more than once.")
def token(name: str, label: str, days: int | None, agents: tuple[str, ...]) -> None:
    """Print a new API token for a user."""
    prepare()
    from primer_site.core.accounts.tokens import issue_token

    user = get_user_model().objects.filter(username=name, is_active=True).first()
    if user is None:
        raise click.ClickException(f"There is no active user named {name}. Make one with `primer createuser`.")
    if user.has_lapsed:
        raise click.ClickException(f"The access of {name} has lapsed. They must sign in with single sign-on first.")
    expires_at = timezone.now() + timedelta(days=days) if days else None
    try:
        click.echo(issue_token(user, label, None, expires_at, list(agents) or None))
    except ValidationError as error:
        raise click.ClickException(words_of(error)) from None


def _ask_password() -> str:
    return os.environ.get("PRIMER_PASSWORD") or click.prompt("Password", hide_input=True, confirmation_prompt=True)
