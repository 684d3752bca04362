import os

import click
from django.contrib.auth import get_user_model
from django.core.exceptions import ValidationError

from primer_site.cli.preparing import prepare


@click.command()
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


@click.command()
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
