import click

from primer_site.cli.preparing import prepare


@click.command()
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


@click.command()
def worker() -> None:
    """Run turns, when scaled out."""
    prepare()
    from django.conf import settings

    from primer_site import process

    if not settings.PRIMER_REDIS_URL:
        raise click.ClickException("A worker needs PRIMER_REDIS_URL. Without it, `primer serve` runs the turns itself.")
    process.work(lambda: click.echo("primer worker is ready"))
