"""Each input with which the fuzzer once found a fault. Its folder in finds/ names its target."""

from pathlib import Path

import pytest

from tests.fuzz import targets

FINDS = sorted(Path(__file__).with_name("finds").glob("*/*"))


@pytest.mark.parametrize("find", FINDS, ids=lambda find: f"{find.parent.name}/{find.name}")
def test_its_target_finds_no_fault(find):
    getattr(targets, find.parent.name)(find.read_bytes())
