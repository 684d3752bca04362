import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from celery import Celery

from agents.runs.state.wakeups import DRIVE_TASK
from tests.faults.site import slow
from tests.support.lab import settled, streamed_text
from tests.support.model_server import Reply, play
from tests.support.waiting import eventually

pytestmark = pytest.mark.services


def takes_tasks(site):
    return site.stack.redis.ask("INFO", "clients")["blocked_clients"] and not site.stack.redis.ask("LLEN", "primer")


def streams_live(site, socket):
    """A delta that follows the first, of an answer that is not stored yet, can only have come through Redis."""
    site.model.will(Reply("live " * 3000, gap=0.01))
    socket.send("Go on")
    socket.until("delta", lambda frame: frame["offset"] > 0)
    socket.connection.send('{"type": "cancel"}')
    return socket.until_run()[-1]["run"]["status"] == "cancelled"


def test_messages_are_answered_while_redis_is_down_and_streamed_once_it_is_back(scaled):
    chat = scaled.chat()
    with chat.socket() as early:
        scaled.stack.redis.kill()
        with chat.socket() as late:
            assert chat.say(play("Said without Redis"))["status"] == "completed"
            assert streamed_text(early.until_run()) == streamed_text(late.until_run()) == "Said without Redis"

            scaled.stack.redis.start()
            assert streams_live(scaled, late)
    eventually(lambda: takes_tasks(scaled), 60)


def test_messages_are_answered_while_redis_hangs(scaled):
    chat = scaled.chat()
    scaled.stack.redis.freeze()
    with chat.socket() as socket:
        socket.send(play("Said without Redis"))
        assert streamed_text(socket.until_run()) == "Said without Redis"

        scaled.stack.redis.thaw()
        assert streams_live(scaled, socket)
    eventually(lambda: takes_tasks(scaled), 60)


def test_a_run_whose_task_was_lost_with_all_that_redis_held_happens_once(scaled):
    scaled.worker.kill()
    chat = scaled.chat()
    run_id = chat.send("Hello")
    eventually(lambda: scaled.stack.redis.ask("LLEN", "primer"))
    scaled.stack.redis.ask("FLUSHALL")
    scaled.worker.start()

    assert settled(scaled.admin, run_id)["output"] == "ok"
    assert chat.say("Again")["output"] == "ok"
    assert len(scaled.model.requests) == 2
    eventually(lambda: takes_tasks(scaled))


def test_doubled_tasks_and_a_call_that_outlasts_the_heartbeat_limit_start_no_second_copy(scaled, spare):
    run_id = scaled.chat().send(play({"calls": [slow("long")]}, {"echo": True}))
    eventually(lambda: scaled.times_done("long"), 60)
    spare.start()
    with Celery(set_as_current=False, broker=scaled.stack.redis.url) as sender:
        for _ in range(10):
            sender.send_task(DRIVE_TASK, [run_id], queue="primer")
    eventually(lambda: takes_tasks(scaled))
    old = f"SELECT 1 FROM runs_toolcall WHERE run_id = '{run_id}' AND started_at < now() - interval '7 seconds'"
    eventually(lambda: scaled.query(old))
    scaled.release("long")

    assert settled(scaled.admin, run_id)["output"] == "Finished long."
    assert scaled.query(f"SELECT attempt FROM runs_run WHERE id = '{run_id}'") == [(1,)]
    assert (scaled.times_done("long"), len(scaled.model.requests)) == (1, 2)


def test_a_result_and_an_answer_that_arrive_while_postgresql_is_down_are_stored_when_it_is_back(scaled):
    calling = scaled.chat().send(play({"calls": [slow("outage")]}, {"echo": True}))
    eventually(lambda: scaled.times_done("outage"), 60)
    scaled.model.will(Reply("Written in the dark", hold=(hold := threading.Event())))
    chat = scaled.chat()
    with chat.socket() as socket, ThreadPoolExecutor() as others:
        waiting = others.submit(scaled.admin.api.get, f"runs/{calling}/?wait=30")
        socket.send("Hello")
        frames = socket.until("delta")

        scaled.stack.postgres.kill()
        scaled.release("outage")
        hold.set()
        eventually(lambda: re.search(f"Waiting for the database.*{calling}", scaled.worker.log.read_text()))
        assert scaled.admin.api.post(f"{chat.path}messages/", json={"content": "Refused"}).status_code == 503
        assert waiting.result().status_code == 503
        socket.send("Refused")
        frames += socket.until("error", lambda frame: frame["code"] == "database_unavailable")
        scaled.stack.postgres.start()
        frames += socket.until_run()

    assert streamed_text(frames) == "Written in the dark"
    assert chat.contents() == ["Hello", "Written in the dark"]
    assert settled(scaled.admin, calling)["output"] == "Finished outage."
    assert (scaled.times_done("outage"), len(scaled.model.requests)) == (1, 3)


def test_a_job_that_ends_while_postgresql_is_down_is_not_left_running(scaled):
    scaled.shop_door.unlink()
    (knocked := scaled.shop_door.with_suffix(".knocked")).unlink()
    scaled.crash()
    edit = threading.Thread(target=lambda: scaled.admin.api.patch("toolsets/safe/", json={"timeout_seconds": 121}))
    edit.start()
    eventually(knocked.exists, 60)

    scaled.stack.postgres.kill()
    scaled.shop_door.touch()
    eventually(lambda: "The job list_tools" in scaled.worker.log.read_text(), 60)
    scaled.stack.postgres.start()

    eventually(lambda: not scaled.query("SELECT 1 FROM core_job WHERE status <> 'succeeded'"))
    edit.join()
