"""The `primer` command. Each subcommand imports what needs Django once Django is set up."""

import click

from primer_site.cli.accounts import createuser, resetpassword, token
from primer_site.cli.definitions import check, harness
from primer_site.cli.running import serve, worker
from primer_site.cli.upkeep import backup, doctor, install_packages, restore, rotate_key


@click.group(
    commands=[
        *(serve, worker, createuser, resetpassword, token, check, harness),
        *(doctor, install_packages, backup, restore, rotate_key),
    ]
)
@click.version_option(package_name="primer")
def main() -> None:
    """Define LLM agents, run them, and decide what they may do."""
