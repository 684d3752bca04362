import pytest

from tests.faults.site import Site
from tests.support.stack import Stack


@pytest.fixture(scope="package")
def _embedded():
    with Stack(workers=0) as stack:
        yield Site(stack)


@pytest.fixture(scope="package")
def _scaled():
    with Stack(workers=1) as stack:
        yield Site(stack)


def mended_afterwards(site):
    site.model.reset()
    yield site
    site.shop_door.touch()
    for process in site.stack.processes:
        process.thaw()
    site.stack.revive()
    # Shown if the test failed.
    print(site.stack.logs()[-20_000:])
    assert site.model.refused == []


@pytest.fixture
def embedded(_embedded):
    yield from mended_afterwards(_embedded)


@pytest.fixture
def scaled(_scaled):
    """PostgreSQL, Redis, a server and one worker."""
    yield from mended_afterwards(_scaled)


@pytest.fixture(params=["embedded", "scaled"])
def site(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def spare(scaled):
    """A second worker, which the test starts."""
    spare = scaled.stack.new_worker(1)
    yield spare
    if spare.alive:
        spare.terminate()
        spare.exit_status()
    scaled.stack.processes.remove(spare)
