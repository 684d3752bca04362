"""`primer doctor`. It checks from its own process, so it works while the install does not."""

import asyncio
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import redis
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import DatabaseError, connection

from agents.providers import checkup
from agents.providers import tasks as provider_jobs
from agents.providers.events import ModelError
from agents.providers.kinds import LOCAL
from agents.providers.models import Provider
from agents.providers.transport.advice import with_advice
from agents.providers.transport.http import close_session
from agents.workspaces.commands import run_command
from primer_site.core.backups import CUT_SHORT, UNFINISHED, secret_key
from primer_site.core.db.migrating import migrate
from primer_site.core.files import disk_space
from primer_site.core.files.storage import StorageAway
from primer_site.core.runtime import worker
from primer_site.core.runtime.event_loop import submit
from primer_site.core.runtime.jobs import JobError
from toolsets.contract import ToolError
from toolsets.mcp import pool
from toolsets.models import StoredToolset
from toolsets.servers import listing

SECONDS = 10
CHECK_SECONDS = 120


@dataclass(frozen=True)
class Finding:
    subject: str
    detail: str
    is_ok: bool = True


def examine() -> Iterator[Finding]:
    yield (database := _database())
    yield _storage()
    if settings.PRIMER_S3_BUCKET:
        yield _bucket()
    yield _redis()
    yield _sandbox()
    if not database.is_ok:
        return
    yield _workers()
    yield (key := _secret_key())
    if key.is_ok:
        try:
            yield from map(_provider, Provider.objects.order_by("id"))
            yield from map(_toolset, StoredToolset.objects.order_by("id"))
        finally:
            submit(_close_connections()).result()


def examine_provider(provider_id: str, model: str) -> Iterator[Finding]:
    """Its first model, unless another is named."""
    if not (database := _database()).is_ok:
        yield database
        return
    if (provider := Provider.objects.filter(id=provider_id).first()) is None:
        yield Finding(f"Provider {provider_id}", "There is no such provider.", is_ok=False)
        return
    try:
        endpoint = provider.endpoint(model or provider.model_names[0])
        for name, check in checkup.CHECKS.items():
            try:
                yield Finding(name, submit(asyncio.wait_for(check(endpoint), CHECK_SECONDS)).result())
            except (checkup.NotWorking, ModelError, TimeoutError) as error:
                if check is checkup.streaming and isinstance(error, ModelError):
                    raise
                yield Finding(name, str(error) or f"No answer came within {CHECK_SECONDS} s.", is_ok=False)
    except ModelError as error:
        yield Finding("Stream", with_advice(error.code, error.detail), is_ok=False)
    finally:
        submit(close_session()).result()


def _database() -> Finding:
    if (settings.PRIMER_DATA_DIR / UNFINISHED).exists():
        return Finding("Database", CUT_SHORT, is_ok=False)
    try:
        migrate()
    except DatabaseError as error:
        where = (
            "the disk and permissions of PRIMER_DATA_DIR" if connection.vendor == "sqlite" else "PRIMER_DATABASE_URL"
        )
        return Finding("Database", f"{' '.join(str(error).split())} Check {where}.", is_ok=False)
    return Finding("Database", f"{connection.display_name}, up to date.")


def _storage() -> Finding:
    free = f"{disk_space.free_bytes() // disk_space.MB:,} MB are free"
    if problem := disk_space.write_problem() or (disk_space.is_nearly_full() and f"only {free}"):
        return Finding("Storage", f"It is full, or nearly: {problem}. Make room in PRIMER_DATA_DIR.", is_ok=False)
    return Finding("Storage", f"{free}.")


def _redis() -> Finding:
    if not settings.PRIMER_REDIS_URL:
        return Finding("Redis", "Not used, so `primer serve` runs the turns.")
    try:
        with redis.Redis.from_url(settings.PRIMER_REDIS_URL, socket_timeout=3, retry=None) as client:
            client.ping()
    except (redis.RedisError, ValueError) as error:
        return Finding("Redis", f"{error} Start Redis, or correct PRIMER_REDIS_URL.", is_ok=False)
    return Finding("Redis", "It answers.")


def _bucket() -> Finding:
    try:
        default_storage.delete(default_storage.save("doctor", ContentFile(b"primer")))
    except StorageAway as error:
        return Finding("S3", f"{error.__cause__}. Check the store, and the PRIMER_S3_ settings.", is_ok=False)
    return Finding("S3", f"The bucket {settings.PRIMER_S3_BUCKET} takes files.")


def _sandbox() -> Finding:
    with TemporaryDirectory() as folder:
        try:
            ending = submit(run_command("true", Path(folder), False, SECONDS)).result()
        except ToolError as error:
            return Finding("Sandbox", f"`workspace__exec` cannot be used on this host. {error}", is_ok=False)
    if ending.exit_code:
        cause = ending.stopped_because or ending.output.decode(errors="replace")
        return Finding("Sandbox", f"A command failed in it: {cause}", is_ok=False)
    return Finding("Sandbox", "Commands run in bubblewrap on this host.")


def _workers() -> Finding:
    if count := worker.live_workers().count():
        return Finding("Workers", f"{count} alive.")
    command = "primer worker" if settings.PRIMER_REDIS_URL else "primer serve"
    return Finding("Workers", f"None is alive, so no message is answered. Start `{command}`.", is_ok=False)


def _secret_key() -> Finding:
    try:
        secret_key.check_key()
    except ImproperlyConfigured as error:
        return Finding("Secret key", str(error), is_ok=False)
    return Finding("Secret key", "It opens the stored secrets.")


def _provider(provider: Provider) -> Finding:
    subject = f"Provider {provider.id}"
    if provider.kind == LOCAL:
        if find_spec("mistralrs"):
            return Finding(subject, "The engine is installed. Its models were not loaded.")
        return Finding(subject, "The engine is missing. Install primer with its extra: primer[local].", is_ok=False)
    model = next((listed["name"] for listed in provider.models), "")
    endpoint = provider.endpoint_for(model, provider.context_window(model) or 0)
    try:
        submit(provider_jobs.try_connection(provider_jobs.payload_of(endpoint))).result()
    except JobError as error:
        return Finding(subject, f"{error} Edit it under Providers > LLM.", is_ok=False)
    return Finding(subject, f"{model or 'It'} answers.")


def _toolset(toolset: StoredToolset) -> Finding:
    submit(listing.refresh(toolset)).result()
    if problem := StoredToolset.objects.get(pk=toolset.pk).problem:
        return Finding(f"Toolset {toolset.id}", f"{problem} Its page under Toolsets has more.", is_ok=False)
    return Finding(f"Toolset {toolset.id}", "It lists its tools.")


async def _close_connections() -> None:
    await asyncio.gather(close_session(), pool.close_all())
