import os
import subprocess

import pytest

from tests.support.stack import PRIMER


@pytest.fixture
def primer(tmp_path):
    """Runs a command on an embedded install of its own, in `tmp_path / "data"`."""

    def run(*arguments, **settings):
        env = {name: value for name, value in os.environ.items() if not name.startswith(("PRIMER_", "DJANGO_"))}
        env |= {"PRIMER_DATA_DIR": str(tmp_path / "data"), "PRIMER_SEARCH_MODEL": ""} | settings
        return subprocess.run([*PRIMER, *arguments], env=env, text=True, capture_output=True)

    return run
