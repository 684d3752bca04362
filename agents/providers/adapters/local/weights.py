"""Finds a model's files: in a folder, in the Hugging Face cache, or by downloading them there."""

import importlib
import io
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from agents.providers.events import ModelError
from agents.providers.validation import is_folder

NEEDED = ("config.json", "tokenizer.json", "tokenizer_config.json")
WANTED = ["*.json", "*.jinja", "model*.safetensors"]


def require_library(name: str) -> None:
    if not find_spec(name):
        advice = 'In primer\'s folder on each worker, run pip install ".[local]" or uv sync --extra local.'
        raise ModelError("not_installed", f"Local models need the extra named local. {advice}")


def on_disk(model: str) -> Path | None:
    """The model's folder, or None if it is still to be downloaded. This never goes online."""
    if is_folder(model):
        folder = Path(model).expanduser()
        if missing := _missing_from(folder):
            raise ModelError("not_found", f"The folder {model} on the worker has no {missing}.")
        return folder
    config = importlib.import_module("huggingface_hub").try_to_load_from_cache(model, "config.json")
    return Path(config).parent if isinstance(config, str) and not _missing_from(Path(config).parent) else None


def download(model: str, token: str, report: Callable[[int, int], None]) -> Path:
    """`report` hears the bytes done and the bytes in all."""
    hub = importlib.import_module("huggingface_hub")
    done = total = 0

    class Meter(importlib.import_module("huggingface_hub.utils").tqdm):  # type: ignore[misc]
        def __init__(self, *args: Any, **kwargs: Any) -> None:
            super().__init__(*args, **kwargs | {"file": io.StringIO(), "disable": False})
            self.counts = kwargs.get("unit") == "B"
            self.seen = kwargs.get("initial", 0)

        def update(self, amount: float | None = 1) -> None:
            if self.counts:
                self.seen += int(amount or 0)
                report(min(done + self.seen, total), total)

    access = {"token": token or None, "tqdm_class": Meter}
    try:
        files = hub.snapshot_download(model, allow_patterns=WANTED, ignore_patterns="*/*", dry_run=True, **access)
        if not any(file.filename.endswith(".safetensors") for file in files):
            raise ModelError("not_found", f"{model} has no safetensors weights. Choose a model that has.")
        total = sum(file.file_size for file in files)
        # The needed small files come last, so that a download that broke off never looks whole.
        for file in sorted(files, key=lambda file: file.filename in NEEDED):
            hub.hf_hub_download(model, file.filename, **access)
            done += file.file_size
            report(done, total)
    except ModelError:
        raise
    except Exception as error:
        advice = "Check its name, the worker's network and, for a gated model, the token."
        raise ModelError(
            "download_failed", f"Could not download {model} from Hugging Face. {advice} ({error})"
        ) from None
    if folder := on_disk(model):
        return folder
    raise ModelError("not_found", f"{model} lacks one of {', '.join(NEEDED)}. Choose another model.")


def _missing_from(folder: Path) -> str:
    return next((pattern for pattern in (*NEEDED, "*.safetensors") if not any(folder.glob(pattern))), "")
