import pytest

from toolsets.search.finder import finder


@pytest.fixture(autouse=True)
def fresh_worker(monkeypatch):
    monkeypatch.setattr(finder, "vectors", None)


@pytest.fixture
def desks(lab):
    lab.agent("account-help", [], description="Resets passwords and unlocks accounts")
    lab.agent("shipping", [], description="Tracks parcels and explains delays")
