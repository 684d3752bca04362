import threading

import pytest

from tests.faults.site import slow
from tests.support.lab import call_statuses, decide, ok, open_items, settled, streamed_text
from tests.support.model_server import Reply, call, play
from tests.support.waiting import eventually

pytestmark = pytest.mark.services


def test_a_half_streamed_answer_is_replaced_and_not_doubled(scaled, spare):
    scaled.model.will(Reply("Lost words", hold=threading.Event()), Reply("A whole new answer", gap=0.05))
    chat = scaled.chat()
    with chat.socket() as socket:
        socket.send("Hello")
        frames = socket.until("delta")
        assert streamed_text(frames) == "Lost "

        scaled.worker.kill()
        spare.start()
        frames += socket.until_run()

    assert streamed_text(frames) == "A whole new answer"
    assert frames[-1]["run"]["status"] == "completed"
    assert chat.contents() == ["Hello", "A whole new answer"]


def test_after_a_crash_only_a_safe_call_is_repeated_unasked_and_a_half_answer_is_dropped(site):
    done = ["shop__order_status", {"order": "done"}]
    steps = {"calls": [done, slow("risky"), slow("safe", "safe")]}, {"calls": [slow("risky")]}, {"echo": True}
    chat, streaming = site.chat(), site.chat()
    run_id = chat.send(play(*steps))
    eventually(lambda: site.times_done("risky") and site.times_done("safe") and "succeeded" in site.calls(run_id), 60)
    site.model.will(Reply("Lost words", hold=threading.Event()))
    streaming_id = streaming.send("Hello")
    eventually(lambda: site.model.streams)

    site.crash()
    site.release("risky")
    site.release("safe")

    assert call_statuses(settled(site.admin, run_id)) == ["succeeded", "unknown", "succeeded", "parked"]
    assert [site.times_done(tag) for tag in ("done", "risky", "safe")] == [1, 1, 2]
    assert "may or may not have happened" in chat.contents("tool")[1]
    (item,) = open_items(site.admin, run_id)
    assert "twice" in item["why"]
    ok(decide(site.admin, item))
    assert settled(site.admin, run_id)["output"].endswith("Finished risky.")
    assert site.times_done("risky") == 2
    assert settled(site.admin, streaming_id)["status"] == "completed"
    assert streaming.contents() == ["Hello", "ok"]


def test_subagents_that_wait_for_a_person_or_a_time_outlive_a_restart_and_go_on_where_they_stopped(embedded):
    refund = play(call("shop__order_status", order="plain"), call("shop__refund", order="gated", amount=5), "refunded")
    question = play(call("system__ask_user", question="Who?"), {"echo": True})
    nap = play(call("system__sleep", seconds=86_400), "rested")
    calls = [["system__invoke_agent", {"agent_id": "clerk", "prompt": prompt}] for prompt in (refund, question, nap)]
    run_id = embedded.chat().send(play({"calls": calls}, {"echo": True}))
    eventually(lambda: len(open_items(embedded.admin, run_id)) == 2, 60)
    eventually(lambda: embedded.query("SELECT 1 FROM runs_toolcall WHERE wake_at IS NOT NULL"))

    embedded.worker.terminate()
    assert embedded.worker.exit_status() == 0
    embedded.query("UPDATE runs_toolcall SET wake_at = started_at WHERE wake_at IS NOT NULL")
    embedded.worker.start()

    items = {item["kind"]: item for item in open_items(embedded.admin, run_id)}
    ok(decide(embedded.admin, items["approval"]))
    ok(embedded.admin.api.post(f"inbox/{items['question']['id']}/answer/", json={"answer": "Me"}))
    assert settled(embedded.admin, run_id)["output"] == "refunded|Me|rested"
    assert (embedded.times_done("plain"), embedded.times_done("gated")) == (1, 1)


def test_sigterm_lets_a_call_finish_and_hands_the_runs_over(scaled, spare):
    calling = scaled.chat().send(play({"calls": [slow("draining")]}, {"echo": True}))
    eventually(lambda: scaled.times_done("draining"), 60)
    scaled.model.will(Reply("Never ends", hold=threading.Event()))
    streaming = scaled.chat().send("Hello")
    eventually(lambda: scaled.model.streams)

    scaled.worker.terminate()
    spare.start()

    assert settled(scaled.admin, streaming)["output"] == "ok"
    assert scaled.worker.alive
    scaled.release("draining")
    assert scaled.worker.exit_status() == 0
    assert settled(scaled.admin, calling)["output"] == "Finished draining."
    assert scaled.times_done("draining") == 1


def test_the_socket_says_each_time_that_no_worker_is_alive(scaled):
    with scaled.chat().socket() as socket:
        for _ in range(2):
            scaled.worker.terminate()
            scaled.worker.exit_status()
            socket.send("Anyone there?")
            assert socket.until("progress", lambda frame: frame["detail"])[-1]["code"] == "no_worker"

            scaled.worker.start()
            frames = socket.until_run()
            assert frames[-1]["run"]["output"] == "ok"
            assert [frame["detail"] for frame in frames if frame["type"] == "progress"] == [""]
