"""Fuzz one target: uv run --with atheris python -m tests.fuzz TARGET -max_total_time=60"""

import os
import random
import sys
import tempfile
from importlib import import_module
from pathlib import Path

import atheris
import django

from tests.fuzz.mutating import with_another_value

os.environ["DJANGO_SETTINGS_MODULE"] = "tests.support.settings"
with atheris.instrument_imports(
    include=["agents", "sessions", "toolsets", "primer_site"], enable_loader_override=False
):
    django.setup()
    targets = import_module("tests.fuzz.targets")


def mutate(data, most_bytes, seed):
    chance = random.Random(seed)
    changed = with_another_value(data, chance) if chance.random() < 0.7 else None
    return changed[:most_bytes] if changed else atheris.Mutate(data, most_bytes)


target, corpus = getattr(targets, sys.argv[1]), tempfile.mkdtemp(prefix="primer-fuzz-")
for number, seed in enumerate(targets.SEEDS[target]):
    Path(corpus, str(number)).write_bytes(seed)
atheris.Setup(
    [sys.argv[0], corpus, "-timeout=10", f"-artifact_prefix={corpus}/", *sys.argv[2:]], target, custom_mutator=mutate
)
atheris.Fuzz()
