"""Downloads and loads each model once, however many requests wait for it."""

import asyncio
from pathlib import Path

from agents.providers.adapters.local import weights
from agents.providers.adapters.local.runner import Runner
from agents.providers.adapters.local.template import OPEN
from agents.providers.endpoint import Endpoint
from agents.providers.events import ModelError
from agents.providers.models import Download
from agents.providers.transport.failures import presentable
from primer_site.core.runtime.background_threads import in_background
from primer_site.core.runtime.event_loop import db

MODELS_IN_MEMORY = 2
REPORT_SECONDS = 0.5
NOT_LOADED = "The model could not be loaded."


class Loading:
    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self.row = Download(endpoint.model)
        # A model with a token of its own for a call was trained to make them.
        self.knows_calls = False
        self.runner = asyncio.create_task(self._load())

    @property
    def failed(self) -> bool:
        if not self.runner.done():
            return False
        return self.runner.cancelled() or self.runner.exception() is not None or self.runner.result().reading.done()

    @property
    def state(self) -> str:
        row = self.row
        return f"Downloading {row.model}: {row.amount}" if row.done_bytes < row.total_bytes else f"Loading {row.model}"

    async def _load(self) -> Runner:
        work = asyncio.create_task(self._start())
        while not work.done():
            await db(self.row.save)
            await asyncio.wait([work], timeout=REPORT_SECONDS)
        try:
            runner = work.result()
        except (ModelError, ValueError, RuntimeError, OSError) as cause:
            error = cause if isinstance(cause, ModelError) else ModelError("load_failed", f"{NOT_LOADED} {cause}")
            self.row.error = presentable(error, self.endpoint)
            await db(self.row.save)
            raise error from None
        self.row.finished = True
        await db(self.row.save)
        return runner

    async def _start(self) -> Runner:
        return await Runner.start(await in_background(self._fetch))

    def _fetch(self) -> Path:
        weights.require_library("mistralrs")
        model = self.endpoint.model
        folder = weights.on_disk(model) or weights.download(model, self.endpoint.api_key, self._report)
        self.knows_calls = OPEN.encode() in (folder / "tokenizer_config.json").read_bytes()
        return folder

    def _report(self, done: int, total: int) -> None:
        self.row.done_bytes, self.row.total_bytes = done, total


_loadings: dict[str, Loading] = {}


def load(endpoint: Endpoint) -> Loading:
    loading = _loadings.pop(endpoint.model, None)
    if loading is None or loading.failed:
        loading = Loading(endpoint)
    _loadings[endpoint.model] = loading
    for model in list(_loadings)[:-MODELS_IN_MEMORY]:
        if (old := _loadings[model]).failed:
            del _loadings[model]
        elif old.runner.done() and old.runner.result().is_idle:
            _loadings.pop(model).runner.result().stop()
    return loading
