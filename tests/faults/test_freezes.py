import threading
import time
from datetime import UTC, datetime, timedelta

import psycopg
import pytest

from primer_site.core.runtime import presence
from tests.faults.site import slow
from tests.support.lab import call_statuses, settled, streamed_text
from tests.support.model_server import Reply, call, play
from tests.support.waiting import eventually

pytestmark = pytest.mark.services


def test_a_frozen_worker_that_wakes_writes_nothing_and_dispatches_nothing(scaled, spare):
    # The worker freezes with one call stored as started and not yet sent, and with an answer half read.
    scaled.shop_door.unlink()
    (knocked := scaled.shop_door.with_suffix(".knocked")).unlink()
    scaled.crash()
    calling = scaled.chat().send(play(call("shop__order_status", order="unsent"), "went on"))
    eventually(knocked.exists, 60)
    scaled.model.will(Reply("Stale answer", hold=(stale := threading.Event())))
    chat = scaled.chat()
    with chat.socket() as socket:
        socket.send(play("Fresh answer"))
        frames = socket.until("delta")
        scaled.worker.freeze()
        scaled.shop_door.touch()
        stale.set()
        spare.start()
        frames += socket.until_run()
        assert call_statuses(settled(scaled.admin, calling)) == ["unknown"]

        scaled.worker.thaw()
        spare.terminate()
        spare.exit_status()
        # This goes through the woken worker, and through its connection to the shop.
        socket.send(play(call("shop__order_status", order="awake"), "awake"))
        later = socket.until_run()

    assert (streamed_text(frames), streamed_text(later)) == ("Fresh answer", "awake")
    assert chat.contents("assistant") == ["Fresh answer", "", "awake"]
    assert (scaled.times_done("unsent"), scaled.times_done("awake")) == (0, 1)


def test_a_worker_frozen_inside_a_transaction_loses_its_lock_and_not_its_result(scaled):
    chat = scaled.chat()
    run_id = chat.send(play({"calls": [slow("mid-write")]}, {"echo": True}))
    eventually(lambda: scaled.times_done("mid-write"), 60)
    with psycopg.connect(scaled.stack.postgres.url) as blocker:
        blocker.execute("SELECT 1 FROM runs_transcript WHERE id = %s FOR UPDATE", [chat.id])
        scaled.release("mid-write")
        ((pid,),) = eventually(lambda: scaled.query("SELECT pid FROM pg_stat_activity WHERE wait_event_type = 'Lock'"))
        scaled.worker.freeze()

    eventually(lambda: not scaled.query(f"SELECT 1 FROM pg_stat_activity WHERE pid = {pid}"))
    scaled.worker.thaw()

    run = settled(scaled.admin, run_id)
    assert (run["error"], run["output"]) == (None, "Finished mid-write.")


def test_a_late_worker_counts_as_dead_only_if_its_connection_has_gone_too(scaled):
    with psycopg.connect(scaled.stack.postgres.url, autocommit=True) as slow:
        slow.execute("SELECT pg_advisory_lock_shared(%s, %s)", [presence.WORKERS, presence._key("slow")])

        def backdated():
            slow.execute("DELETE FROM core_worker WHERE host = 'late'")
            columns = "id, host, pid, readings, started_at, heartbeat_at"
            add = f"INSERT INTO core_worker ({columns}) VALUES (%s, 'late', 0, '{{}}', %s, %s)"
            late = datetime.now(UTC) - timedelta(seconds=2)
            slow.cursor().executemany(add, [(name, late, late) for name in ("slow", "dead")])
            time.sleep(0.6)
            return slow.execute(
                "SELECT id FROM core_worker WHERE host = 'late' AND heartbeat_at < started_at"
            ).fetchall()

        assert eventually(backdated, 30) == [("dead",)]
        slow.execute("DELETE FROM core_worker WHERE host = 'late'")
