"""`primer harness`. It does its own work, so that a folder is the one that the shell sees."""

import os
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
from django.core.exceptions import ValidationError

from primer_site.core.ids import validate_id
from primer_site.core.models import Role, User
from primer_site.core.outbound import git
from primer_site.core.runtime import event_loop
from primer_site.harnesses import exporting, sources
from primer_site.harnesses.installing import Goal, Order, Plan, carry_out
from primer_site.harnesses.kinds import KINDS
from primer_site.harnesses.models import Harness
from primer_site.harnesses.wording import field_changes

SECRET_PREFIX = "PRIMER_PARAM_"
MARKS = {"added": "+", "removed": "-", "same": " ", "gap": "…"}


def _checked(validate: Callable[[str], None]) -> Callable[..., str]:
    def check(context: click.Context, option: click.Parameter, value: str) -> str:
        try:
            if value:
                validate(value)
        except ValidationError as error:
            raise click.BadParameter(error.messages[0]) from None
        return value

    return check


def _pairs(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in value for value in values):
        raise click.BadParameter("Write it as NAME=VALUE.")
    return dict(value.split("=", 1) for value in values)


def _takes_a_source(command: Callable[..., None]) -> Callable[..., None]:
    for option in [
        click.option("--set", "parameters", multiple=True, callback=_pairs, metavar="NAME=VALUE", help="A parameter."),
        click.option("--path", default="", callback=_checked(sources.validate_path), help="A folder in the source."),
        click.option("--ref", default="", callback=_checked(git.validate_ref), help="A branch, tag or commit."),
        click.argument("source", callback=_checked(git.validate_source)),
    ]:
        command = option(command)
    return command


@click.group()
def harness() -> None:
    """Check, install and export folders of definitions."""


@harness.command()
@_takes_a_source
def check(**place: Any) -> None:
    """Check a folder or git URL. It needs no provider or secret, and changes and runs nothing."""
    plan = _exit_on_problems(_run(Order(Goal.CHECK, **place)))
    click.echo(f"The harness {plan.id} is sound: {', '.join(f'{each.kind} {each.id}' for each in plan.changes)}.")
    _show_connections(plan)


@harness.command()
@_takes_a_source
@click.option("--id", "harness_id", default="", callback=_checked(validate_id), help="Else the one in harness.yaml.")
@click.option("--as", "username", help="The admin whom its triggers run as. Needed if there are several.")
@click.option("--yes", "-y", is_flag=True, help="Apply without asking.")
def install(harness_id: str, username: str | None, yes: bool, **place: Any) -> None:
    """Install a folder or git URL, or sync it if it is installed. A secret comes from PRIMER_PARAM_NAME or a prompt."""
    order = Order(Goal.PREVIEW, id=harness_id, user_id=_admin(username).pk, **place)
    plan = _run(order)
    if Harness.objects.filter(pk=plan.id).exists():
        plan = _run(order := replace(order, is_sync=True))
    if secrets := _secrets(_exit_on_problems(plan), order):
        plan = _exit_on_problems(_run(order := replace(order, parameters=order.parameters | secrets)))
    _show_changes(plan)
    _show_connections(plan)
    if not yes:
        click.confirm("Apply this?", abort=True)
    if not _exit_on_problems(_run(replace(order, goal=Goal.APPLY, digest=plan.digest))).applied:
        raise click.ClickException("The harness has changed since it was shown, so nothing was applied.")
    click.echo(f"The harness {plan.id} was {'synced' if order.is_sync else 'installed'}.")


@harness.command()
@click.argument("agents", nargs=-1)
@click.option("--graph", "graphs", multiple=True, help="Also this graph.")
@click.option("--trigger", "triggers", multiple=True, help="Also this trigger.")
@click.option("--to", "folder", required=True, type=click.Path(file_okay=False, path_type=Path), help="A new folder.")
@click.option("--id", "harness_id", default="exported", show_default=True, callback=_checked(validate_id))
def export(folder: Path, harness_id: str, **ids: tuple[str, ...]) -> None:
    """Write AGENTS, with all that they need and no secret, as a harness."""
    chosen = []
    for kind in KINDS:
        for row_id in ids.get(kind.folder, ()):
            if not (row := kind.rows.filter(pk=row_id).first()):
                raise click.ClickException(f"There is no {kind.name} {row_id}.")
            chosen.append(row)
    if not chosen:
        raise click.UsageError("Name at least one agent, graph or trigger.")
    if any(folder.glob("[!.]*")):
        raise click.ClickException(f"{folder} is not empty.")
    for name, content in exporting.export(harness_id, chosen).items():
        try:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        except OSError as error:
            raise click.FileError(str(folder / name), error.strerror) from None
        click.echo(folder / name)


def _run(order: Order) -> Plan:
    return event_loop.submit(carry_out(order)).result()


def _exit_on_problems(plan: Plan) -> Plan:
    for problem in plan.problems:
        _echo(str(problem), err=True)
    if plan.problems:
        raise click.exceptions.Exit(1)
    return plan


def _admin(username: str | None) -> User:
    admins = User.objects.filter(role=Role.ADMIN, is_active=True)
    found = list(admins.filter(username=username) if username else admins[:2])
    if len(found) != 1:
        raise click.ClickException("Name an active admin with --as. `primer createuser NAME --role admin` makes one.")
    return found[0]


def _secrets(plan: Plan, order: Order) -> dict[str, str]:
    secrets = {}
    for answer in plan.parameters:
        if answer.kind == "secret" and answer.name not in order.parameters:
            if (variable := SECRET_PREFIX + answer.name.upper()) in os.environ:
                secrets[answer.name] = os.environ[variable]
            elif not answer.is_set and sys.stdin.isatty():
                secrets[answer.name] = click.prompt(answer.name, hide_input=True)
            elif not answer.is_set:
                raise click.ClickException(f"{answer.name}: {answer.request} Put it in {variable}.")
    return secrets


def _show_changes(plan: Plan) -> None:
    for change in plan.changes:
        _echo(f"{change.action:7}{change.kind} {change.id}")
        for field in field_changes(change) if change.action == "update" else ():
            _echo(f"         {field.label}:")
            for line in field.lines:
                _echo(f"         {MARKS[line.kind]} {line.text}")


def _show_connections(plan: Plan) -> None:
    for each in plan.connections:
        names = f" (with {', '.join(each.names)})" if each.names else ""
        _echo(f"The toolset {each.toolset} {'runs' if each.command else 'reaches'}{names}: {each.command or each.url}")
    for repository_id, url in plan.repositories.items():
        _echo(f"The repository {repository_id} is cloned, with any token, from: {url}")


def _echo(text: str, err: bool = False) -> None:
    """A harness's own text must not be able to redraw the terminal and hide a command."""
    click.echo("".join(each if each.isprintable() else ascii(each)[1:-1] for each in text), err=err)
