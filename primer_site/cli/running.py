from collections.abc import Callable
from contextlib import nullcontext

import click
from django.conf import settings

from primer_site.cli.preparing import plain_errors, prepare, set_up_django
from primer_site.server_lock import only_server


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True)
@click.option("--port", default=8000, show_default=True, type=click.IntRange(0, 65535))
@plain_errors()
def serve(host: str, port: int) -> None:
    """Serve the console and the API. Without PRIMER_REDIS_URL, run the turns too."""
    set_up_django()
    # Before the migration, which must not change the schema under a running server.
    alone = nullcontext(lambda address: None) if settings.PRIMER_REDIS_URL else only_server(settings.PRIMER_DATA_DIR)
    with alone as note_address:
        prepare()
        _serve(host, port, note_address)


def _serve(host: str, port: int, note_address: Callable[[str], None]) -> None:
    from primer_site import process
    from primer_site.console.setup import setup_link

    link = setup_link()

    def announce(address: str) -> None:
        note_address(address)
        address = settings.PRIMER_PUBLIC_URL or address
        click.echo(f"primer is at {address}/")
        if link:
            click.echo(f"Create the admin with this one-time link: {address}{link}")

    process.serve(host, port, announce)


@click.command()
def worker() -> None:
    """Run turns, when scaled out."""
    prepare()
    from primer_site import process

    if not settings.PRIMER_REDIS_URL:
        raise click.ClickException("A worker needs PRIMER_REDIS_URL. Without it, `primer serve` runs the turns itself.")
    process.work(lambda: click.echo("primer worker is ready"))
