"""Downloads and loads each model once, however many requests wait for it."""

import asyncio
from pathlib import Path
from typing import Any

from agents.providers.endpoint import Endpoint
from agents.providers.events import ModelError
from agents.providers.failures import presentable
from agents.providers.local import weights
from agents.providers.local.threads import in_background
from agents.providers.models import Download
from primer_site.core.event_loop import db

MODELS_IN_MEMORY = 2
REPORT_SECONDS = 0.5


class Loading:
    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self.state = f"Loading {endpoint.model}"
        self.runner = asyncio.create_task(self._load())

    @property
    def failed(self) -> bool:
        return self.runner.done() and (self.runner.cancelled() or self.runner.exception() is not None)

    async def _load(self) -> Any:
        model = self.endpoint.model
        row = Download(model)
        try:
            mistralrs = await in_background(lambda: weights.library("mistralrs"))
            folder = await in_background(lambda: weights.on_disk(model)) or await self._download(row)
            self.state = f"Loading {model}"
            await db(row.save)
            runner = await in_background(lambda: _runner(mistralrs, folder))
        except ModelError as error:
            row.error = presentable(error, self.endpoint)
            await db(row.save)
            raise
        row.finished = True
        await db(row.save)
        return runner

    async def _download(self, row: Download) -> Path:
        def report(done: int, total: int) -> None:
            row.done_bytes, row.total_bytes = done, total

        folder = in_background(lambda: weights.download(row.model, self.endpoint.api_key, report))
        while not folder.done():
            self.state = f"Downloading {row.model}" + (f": {row.amount}" if row.total_bytes else "")
            await db(row.save)
            await asyncio.wait([folder], timeout=REPORT_SECONDS)
        return folder.result()


_loadings: dict[str, Loading] = {}


def load(endpoint: Endpoint) -> Loading:
    loading = _loadings.pop(endpoint.model, None)
    if loading is None or loading.failed:
        loading = Loading(endpoint)
    _loadings[endpoint.model] = loading
    for model in list(_loadings)[:-MODELS_IN_MEMORY]:
        if _loadings[model].runner.done():
            del _loadings[model]
    return loading


def _runner(mistralrs: Any, folder: Path) -> Any:
    try:
        # On a CPU, 8-bit weights with 32-bit sums are the fastest choice that keeps a small model coherent.
        model = mistralrs.Which.Plain(model_id=str(folder), dtype=mistralrs.ModelDType.F32)
        return mistralrs.Runner(which=model, in_situ_quant="Q8_0", token_source="none")
    except (ValueError, RuntimeError) as error:
        raise ModelError("load_failed", f"The model could not be loaded: {error}") from None
