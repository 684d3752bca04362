"""Starting and stopping the two long-lived processes: the web server and the worker."""

import asyncio
import gc
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

from celery.worker import state as celery_state
from django.conf import settings
from django.urls import get_resolver

from primer_site.celery import app as celery_app
from primer_site.core.runtime import event_loop, news, worker

if sys.platform != "win32":
    import resource

    import uvloop

    # Daphne makes its loop when it is imported, so the policy comes first.
    asyncio.set_event_loop_policy(uvloop.EventLoopPolicy())
    # Each socket and each model stream is an open file.
    with suppress(ValueError):
        _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))


async def start_working() -> None:
    await worker.start()
    consumer = celery_app.WorkController(
        pool_cls="threads",
        concurrency=settings.PRIMER_WORKER_CAPACITY,
        without_gossip=True,
        without_heartbeat=True,
        without_mingle=True,
    )
    threading.Thread(target=consumer.start, name="celery", daemon=True).start()


async def stop_working() -> None:
    celery_state.should_stop = 0
    await worker.stop()


def freeze_startup_objects() -> None:
    """Start-up's objects live for good, so the collector need never walk them again."""
    gc.collect()
    gc.freeze()


async def wait_for_stop_signal() -> None:
    told = asyncio.Event()
    loop = asyncio.get_running_loop()

    def tell(number: int, frame: object) -> None:
        # A second signal ends the process at once.
        signal.signal(number, signal.SIG_DFL)
        loop.call_soon_threadsafe(told.set)

    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, tell)
        signal.signal(signal.SIGINT, tell)
    await told.wait()


def work(on_ready: Callable[[], None]) -> None:
    async def live() -> None:
        event_loop.adopt(asyncio.get_running_loop())
        await start_working()
        freeze_startup_objects()
        on_ready()
        await wait_for_stop_signal()
        await stop_working()

    asyncio.run(live())


def serve(host: str, port: int, on_ready: Callable[[str], None], with_worker: bool = False) -> None:
    """Run Daphne until a signal comes. Its loop is the process's one loop."""
    # A worker has no use for Twisted, so only this function imports it.
    from daphne.endpoints import build_endpoint_description_strings
    from daphne.server import twisted_loop

    from primer_site.asgi import application
    from primer_site.core.patches.daphne_bodies import Server

    works = with_worker or not settings.PRIMER_REDIS_URL
    server = Server(
        application,
        endpoints=[f"{text}:backlog=1024" for text in build_endpoint_description_strings(host=host, port=port)],
        signal_handlers=False,
        websocket_timeout=-1,
        websocket_max_message_size=settings.DATA_UPLOAD_MAX_MEMORY_SIZE,
        websocket_max_frame_size=settings.DATA_UPLOAD_MAX_MEMORY_SIZE,
        server_name="primer",
    )

    async def live() -> None:
        try:
            await news.start()
            if works:
                await start_working()
            freeze_startup_objects()
            on_ready(f"http://{'127.0.0.1' if host == '0.0.0.0' else host}:{server.listening_addresses[0][1]}")
            await wait_for_stop_signal()
            if works:
                await stop_working()
        finally:
            server.stop()

    get_resolver().check()
    event_loop.adopt(twisted_loop)
    life = twisted_loop.create_task(live())
    server.run()
    if server.abort_start:
        life.get_coro().close()
        raise OSError(f"Cannot listen on {host}:{port}. Is another server there? Choose another with --port.")
    life.result()
