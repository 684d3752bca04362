"""A provider's max_concurrency, in this worker and across workers."""

import pytest
from django.utils import timezone

from agents.providers.events import Progress
from agents.providers.models import Slot
from primer_site.core.models import Worker
from tests.support.waiting import eventually
from tests.support.wire.server import Refuse, Reply

pytestmark = pytest.mark.usefixtures("server")

# It holds its connection until the test lets it go on.
SLOW = Reply("Thinking it over", finish=None, then="stall")


@pytest.fixture(autouse=True)
def every_slot_is_given_back():
    yield
    eventually(lambda: not Slot.objects.exists())


def test_requests_past_the_limit_wait_and_are_all_answered(tuned):
    tuned.server.play(SLOW, SLOW, Reply("ok"))
    requests = [tuned.using(max_concurrency=2).start() for _ in range(6)]
    eventually(lambda: tuned.server.open_streams == 2 and tuned.seen(Progress))
    assert "at its limit" in tuned.seen(Progress)[0].detail and len(tuned.server.requests) == 2
    tuned.server.go_on.set()
    assert [request.result(30).text for request in requests] == ["ok"] * 6
    assert tuned.server.most_open_streams == 2


def test_a_cancelled_or_failed_request_frees_its_slot(tuned):
    tuned.server.play(SLOW, Refuse(400, "No"), Reply("ok"))
    holder = tuned.using(max_concurrency=1).start()
    eventually(lambda: tuned.server.open_streams)
    waiter = tuned.start()
    eventually(lambda: tuned.seen(Progress))
    waiter.cancel()
    holder.cancel()
    assert tuned.failure().code == "bad_request"
    assert tuned.ask().text == "ok"


def test_another_workers_request_counts_until_that_worker_dies(tuned):
    other = Worker.objects.create(id="other", host="here", pid=1, heartbeat_at=timezone.now())
    Slot.objects.create(id="theirs", provider="wire", number=0, worker=other.id)
    request = tuned.using(max_concurrency=1).start()
    eventually(lambda: tuned.seen(Progress))
    assert tuned.server.requests == []
    other.delete()
    assert request.result(30).text == "ok"
