import threading

from agents.providers.models import Provider
from agents.providers.slots import _lines
from agents.runs.models import Run, RunStatus
from tests.support.lab import settled
from tests.support.model_server import Reply, call, play
from tests.support.waiting import eventually


def test_a_flood_leaves_room_for_another_user_and_is_answered_later(lab, member, operator, settings):
    settings.PRIMER_WORKER_CAPACITY = 10
    flood = [lab.chat(member).send(play(call("bank__hold", tag=str(number)))) for number in range(12)]
    eventually(lambda: len(lab.bank.ran) == 9)

    assert lab.chat(operator).say("Hello")["status"] == "completed"
    assert Run.objects.filter(status=RunStatus.QUEUED).count() == 3
    lab.bank.release.set()
    assert {settled(member, run)["status"] for run in flood} == {"completed"}


def test_users_take_turns_at_a_full_provider(lab, member, operator):
    Provider.objects.update(max_concurrency=1)
    lab.model.will(Reply("One two", hold=(hold := threading.Event())))
    flood = [lab.chat(member).send("Flood") for _ in range(6)]
    eventually(lambda: _lines["lab"].length == 5)
    other = lab.chat(operator).send("Other")
    eventually(lambda: _lines["lab"].length == 6)
    hold.set()

    assert {settled(member, run)["status"] for run in flood} == {settled(operator, other)["status"]} == {"completed"}
    assert [request["messages"][-1]["content"] for request in lab.model.requests].index("Other") == 2
