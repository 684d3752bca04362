"""Run the benchmarks, or those named: python -m tests.benchmarks [NAME ...]"""

import json
import os
import pkgutil
import sys
from importlib import import_module
from pathlib import Path

import django

os.environ["DJANGO_SETTINGS_MODULE"] = "tests.support.settings"
django.setup()

NAMES = [module.name for module in pkgutil.iter_modules([Path(__file__).parent]) if not module.ispkg]
NAMES.remove("__main__")

if unknown := set(sys.argv[1:]) - set(NAMES):
    sys.exit(f"There is no benchmark named {min(unknown)}. Choose from: {', '.join(NAMES)}.")
for name in sys.argv[1:] or NAMES:
    benchmark = import_module(f"tests.benchmarks.{name}")
    print(f"== {name}: {benchmark.__doc__.splitlines()[0]}", flush=True)
    rounded = json.loads(json.dumps(benchmark.measure()), parse_float=lambda text: float(f"{float(text):.3g}"))
    for figure, value in rounded.items():
        print(f"{figure}: {value}", flush=True)
