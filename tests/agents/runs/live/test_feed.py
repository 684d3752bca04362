import asyncio
import threading

import pytest

from agents.runs.live import feed
from agents.runs.live.feed import Feed
from primer_site.core.runtime import event_loop
from tests.support.lab import streamed_text
from tests.support.model_server import Reply
from tests.support.waiting import eventually


def test_a_client_that_stops_reading_holds_few_events_and_loses_no_text(lab, member, monkeypatch):
    monkeypatch.setattr(feed, "MAX_QUEUED_EVENTS", 5)
    chat, frames, reading = lab.chat(member), [], asyncio.Event()

    async def send(frame):
        frames.append(frame)
        if frame["type"] == "delta":
            await reading.wait()

    slow = Feed(chat.id, None, send)
    running = event_loop.submit(slow.run())
    eventually(lambda: frames)
    answers = [f"answer {number} " * 500 for number in range(4)]
    lab.model.will(*answers, Reply("still going", hold=(hold := threading.Event())))
    for _ in answers:
        chat.say("More")
        assert len(slow.events) <= 5
    last_run = chat.send("More")

    event_loop.the_loop().call_soon_threadsafe(reading.set)
    eventually(lambda: streamed_text(frames[:]) == "still ")
    hold.set()
    eventually(lambda: frames[-1]["type"] == "run" and frames[-1]["run"]["output"] == "still going")
    running.cancel()

    stored = [frame["message"] for frame in frames if frame["type"] == "message"]
    assert [message["content"] for message in stored if message["role"] == "assistant"] == [*answers, "still going"]
    assert [message["seq"] for message in stored] == list(range(1, 11))
    assert frames[-1]["run"]["id"] == last_run


def test_a_socket_that_has_seen_many_runs_remembers_only_the_last(lab, member, monkeypatch):
    monkeypatch.setattr(feed, "RUNS_REMEMBERED", 2)
    chat, frames = lab.chat(member), []

    async def send(frame):
        frames.append(frame)

    old = Feed(chat.id, None, send)
    running = event_loop.submit(old.run())
    eventually(lambda: frames)
    run_ids = [chat.say("More")["id"] for _ in range(5)]
    eventually(lambda: old.has_ended(run_ids[-1]))
    running.cancel()

    assert (list(old.runs), old.partial.text) == (run_ids[-2:], "")


def test_a_socket_that_has_been_open_for_two_days_still_works(lab, member, monkeypatch):
    # Importing it before the server has started would give Daphne the wrong loop.
    from daphne.ws_protocol import WebSocketProtocol

    with lab.chat(member).socket() as socket:
        checks = []
        monkeypatch.setattr(WebSocketProtocol, "duration", lambda protocol: checks.append(protocol) or 2 * 86_400)
        eventually(lambda: checks)
        socket.send("Still there?")
        assert streamed_text(socket.until_run()) == "ok"


@pytest.mark.parametrize(("others", "polls"), [(0, True), (1000, False)])
def test_a_socket_in_a_crowd_waits_longer_before_it_polls(monkeypatch, others, polls):
    monkeypatch.setattr(Feed, "busy", set(range(others)))
    monkeypatch.setattr(feed, "BUSY_POLL_SECONDS", 0)
    silent = Feed("chat", None, None)
    silent.expect("run")

    ticking = event_loop.submit(silent.tick())
    eventually(lambda: silent in Feed.busy)
    event_loop.submit(asyncio.sleep(0)).result()
    ticking.cancel()

    assert bool(silent.events) == polls
