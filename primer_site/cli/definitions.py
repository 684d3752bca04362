import click

from primer_site.cli.preparing import prepare


@click.command()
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


@click.command(add_help_option=False, context_settings={"ignore_unknown_options": True})
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def harness(arguments: tuple[str, ...]) -> None:
    """Check, install and export folders of definitions."""
    prepare()
    from primer_site.harnesses import commands

    commands.harness.main(arguments, prog_name="primer harness")
