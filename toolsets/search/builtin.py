"""The built-in embedding model: a sentence transformer on ONNX Runtime. Nothing is loaded before the first search."""

import asyncio
import os
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from primer_site.core.runtime.background_threads import in_background
from toolsets.search.embedders import EmbeddingError

WEIGHTS, TOKENIZER = "onnx/model_quantized.onnx", "tokenizer.json"
MAX_TOKENS = 256


def _lower_priority() -> None:
    # Only on Linux does a thread have a priority of its own.
    if sys.platform == "linux":
        os.nice(10)


# One thread, so that indexing leaves the other cores to the runs.
_thread = ThreadPoolExecutor(1, thread_name_prefix="embedding", initializer=_lower_priority)


class Network:
    def __init__(self, name: str) -> None:
        # It would otherwise report to its makers.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime
        from tokenizers import Tokenizer

        self.tokenizer = Tokenizer.from_file(_file_of(name, TOKENIZER))
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(MAX_TOKENS)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(_file_of(name, WEIGHTS), options, ["CPUExecutionProvider"])
        self.inputs = [each.name for each in self.session.get_inputs()]

    def vector_of(self, text: str) -> Sequence[float]:
        """One text at a time: in a batch, a quantised model gives a text a vector that depends on its neighbours."""
        tokens = self.tokenizer.encode(text)
        rows = {"input_ids": tokens.ids, "attention_mask": tokens.attention_mask, "token_type_ids": tokens.type_ids}
        states = self.session.run(None, {name: np.array([rows[name]], np.int64) for name in self.inputs})[0]
        return states[0].mean(axis=0)


def _file_of(model: str, name: str) -> str:
    if (folder := Path(model).expanduser()).is_absolute():
        return str(folder / name)
    import huggingface_hub as hub

    cached = hub.try_to_load_from_cache(model, name)
    return cached if isinstance(cached, str) else hub.hf_hub_download(model, name)


@dataclass
class BuiltinEmbedder:
    # A Hugging Face repository, or the absolute path of a copy.
    name: str

    @cached_property
    def network(self) -> asyncio.Future[Network]:
        return in_background(lambda: Network(self.name))

    async def embed(self, texts: Sequence[str]) -> Sequence[Sequence[float]]:
        try:
            network = await asyncio.shield(self.network)
        except Exception as error:
            self.__dict__.pop("network", None)
            advice = f"It needs {WEIGHTS} and {TOKENIZER}. Check PRIMER_SEARCH_MODEL and the worker's network."
            raise EmbeddingError(f"Could not load {self.name}. {advice} ({error})") from None
        # One at a time, so that a query does not wait for a whole document.
        return [await asyncio.wrap_future(_thread.submit(network.vector_of, text)) for text in texts]
