import threading
from contextlib import ExitStack

from agents.providers.models import Provider
from agents.providers.transport.concurrency_slots import _queues
from agents.runs.live import consumers
from agents.runs.models import Run, RunStatus
from tests.support.lab import settled, streamed_text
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
    eventually(lambda: _queues["lab"].length == 5)
    other = lab.chat(operator).send("Other")
    eventually(lambda: _queues["lab"].length == 6)
    hold.set()

    assert {settled(member, run)["status"] for run in flood} == {settled(operator, other)["status"]} == {"completed"}
    assert [request["messages"][-1]["content"] for request in lab.model.requests].index("Other") == 2


def test_a_burst_of_messages_on_sockets_does_not_hold_up_another_user(lab, member, operator, monkeypatch):
    heard, senders, go = [], [], threading.Event()
    parse, send = consumers._parse, consumers.TranscriptConsumer._send

    def held_send(consumer, frame):
        senders.append(consumer.user.username)
        go.wait(10)
        return send(consumer, frame)

    monkeypatch.setattr(consumers, "_parse", lambda *frame: heard.append(frame) or parse(*frame))
    monkeypatch.setattr(consumers.TranscriptConsumer, "_send", held_send)
    with ExitStack() as stack:
        sockets = [stack.enter_context(lab.chat(person).socket()) for person in [member] * 15 + [operator]]
        for count, socket in enumerate(sockets, 1):
            socket.send("Hello")
            eventually(lambda count=count: len(heard) == count)
        go.set()
        assert [streamed_text(socket.until_run()) for socket in sockets] == ["ok"] * 16

    assert senders.index("operator") < 10
