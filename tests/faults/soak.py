"""Turns on PostgreSQL, Redis and two workers, while they are killed: python -m tests.faults.soak"""

import argparse
import json
import os
import random
import sys
import time
from collections import Counter, namedtuple
from concurrent.futures import ThreadPoolExecutor

from agents.runs.limits import MAX_LOSSES
from tests.faults.soaked_site import INVOKE, SoakedSite
from tests.faults.traffic import ANSWER, Traffic, tag_of
from tests.support.mcp import HttpShop
from tests.support.rest import Recorder
from tests.support.stack import Stack
from tests.support.waiting import eventually

PEOPLE = 40
BUSY_WORKERS = "SELECT w.pid, w.id FROM core_worker w JOIN runs_run r ON r.worker = w.id"
# A fork's copies are left out.
OWN_ANSWERS = """
    SELECT run_id FROM runs_message m JOIN runs_transcript t ON t.id = m.transcript_id
    WHERE role = 'assistant' AND content = %s AND seq > t.copied_seq
"""
HOLD = "id || '/' || attempt"
HELD_BY_PID = f"""
    SELECT {HOLD}, root_id, id, step_count FROM runs_run WHERE worker IN (SELECT id FROM core_worker WHERE pid = %s)
"""
CutStep = namedtuple("CutStep", ["root", "run", "number"])


def kill_a_worker(stack, chance):
    """One that holds runs, if any does. Gives the steps that were cut off, and the seconds until all had moved on."""
    busy = dict(stack.postgres.query(BUSY_WORKERS))
    victim = chance.choice([worker for worker in stack.workers if worker.pid in busy] or stack.workers)
    victim.kill()
    killed_at = time.monotonic()
    orphans = {hold: CutStep(*step) for hold, *step in stack.postgres.query(HELD_BY_PID, victim.pid)}
    left = f"SELECT 1 FROM runs_run WHERE status IN ('queued', 'running') AND {HOLD} = ANY(%s)"
    victim.start(wait=False)
    while stack.postgres.query(left, list(orphans)) and time.monotonic() - killed_at < 120:
        time.sleep(0.25)
    seconds = time.monotonic() - killed_at
    victim.wait_until_ready()
    return list(orphans.values()), seconds


def soak(turns, kills, restarts, seed, say=lambda text: None):
    """The figures, and what broke a promise."""
    chance, began = random.Random(seed), time.monotonic()
    faults = ["worker"] * kills + ["postgres", "redis", "server"] * restarts
    chance.shuffle(faults)
    with (
        Stack(workers=2) as stack,
        HttpShop(stack.folder) as shop,
        Recorder() as api,
        ThreadPoolExecutor(PEOPLE) as people,
    ):
        site = SoakedSite(stack, shop, api)
        traffic, started, takeovers = Traffic(stack.admin, site.approvers), [], []
        for number, fault in enumerate(faults, 1):
            share = range(len(started), turns * number // len(faults))
            started += [people.submit(traffic.turn, turn) for turn in share]
            eventually(lambda: stack.postgres.query(BUSY_WORKERS), 120)
            time.sleep(chance.uniform(0, 1.5))
            if fault == "worker":
                takeovers.append(kill_a_worker(stack, chance))
            else:
                getattr(stack, fault).kill()
                time.sleep(chance.uniform(0.5, 3))
                stack.revive()
            say(f"{number}/{len(faults)} {fault}: {len(traffic.outcomes)} of {len(started)} turns have ended")
        errors = [repr(error) for turn in started if (error := turn.exception())]
        eventually(lambda: not traffic.ask("GET", "collections/notes/documents/?status=queued")["results"], 120)
        broken = audit(stack.postgres.query, traffic, site.effects())
        kills_at_step = Counter(step for held, _ in takeovers for step in held)
        broken |= {"given up too soon": given_up_too_soon(stack.postgres.query, traffic, kills_at_step)}
        broken |= {"refused prompts": site.model.refused, "client errors": errors}
        if any(broken.values()):
            say(stack.logs())
        waits = sorted(seconds for held, seconds in takeovers if held)
        figures = {
            "turns": Counter(kind for kind, _ in traffic.outcomes),
            "outcomes": Counter((run["error"] or {}).get("code") or run["status"] for _, run in traffic.outcomes),
            "faults": Counter(faults),
            "runs cut off by a kill": kills_at_step.total(),
            "steps by the kills that they met": dict(sorted(Counter(kills_at_step.values()).items())),
            "runs retried after worker_lost": len(traffic.retried),
            "seconds to take over": waits and {"median": round(waits[len(waits) // 2], 1), "most": round(waits[-1], 1)},
            "calls": dict(stack.postgres.query("SELECT status, count(*) FROM runs_toolcall GROUP BY 1")),
            "side effects": len(site.effects()),
            "decisions": traffic.decisions,
            "load average": round(os.getloadavg()[2], 1),
            "seconds": round(time.monotonic() - began),
        }
    return figures, broken


def audit(query, traffic, ledger):
    done = Counter(tag_of(arguments) for _, arguments in ledger)
    gated = [tag_of(arguments) for tool, arguments in ledger if tool in ("refund", "wire", "mail")]
    acted = {tag_of(arguments) for tool, arguments in ledger if tool != "order_status"}
    recorded = query("SELECT arguments FROM record_recordedcall WHERE status IN ('succeeded', 'unknown')")
    indexed = {path for (path,) in query("SELECT path FROM knowledge_document WHERE status = 'ready'")}
    said_done = query("SELECT arguments FROM runs_toolcall WHERE status = 'succeeded' AND tool <> %s", INVOKE)
    roots = {run_id for (run_id,) in query("SELECT id FROM runs_run WHERE parent_id IS NULL")}
    # Only a graph has no model to tell of an unknown outcome, and so may fail for one.
    unanswered = [
        (run["id"], run["status"], run["error"])
        for kind, run in traffic.outcomes
        if run["output"] != ANSWER["text"] and not (kind == "graph" and "unknown" in str(run["error"]))
    ]
    answers = query(OWN_ANSWERS, ANSWER["text"])
    return {
        "repeated": [tag for tag, times in done.items() if times > 1],
        "unapproved": [tag for tag in gated if tag not in traffic.approved],
        "missing from the record": sorted(acted - {tag_of(json.loads(text)) for (text,) in recorded}),
        "not indexed": sorted(set(traffic.documents) - indexed),
        "reported but never made": [tag for (text,) in said_done if (tag := tag_of(json.loads(text))) not in done],
        "unanswered": unanswered,
        "answered twice": [run_id for (run_id,), times in Counter(answers).items() if times > 1],
        "runs lost or doubled": sorted(roots ^ set(traffic.accepted.values())),
        "stuck": query("SELECT id, status FROM runs_run WHERE status IN ('queued', 'running', 'waiting')"),
    }


def given_up_too_soon(query, traffic, kills_at_step):
    """The kills seek out busy workers, so a step may really meet several in a row. Nothing else may end a run so."""
    not_retried = {root for (root,) in query("SELECT root_id FROM runs_run WHERE error_code = 'worker_lost'")}
    rightly = {step.root for step, kills in kills_at_step.items() if kills >= MAX_LOSSES}
    return sorted({*traffic.retried, *not_retried} - rightly)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=1000)
    parser.add_argument("--kills", type=int, default=50, help="of a worker, with SIGKILL")
    parser.add_argument("--restarts", type=int, default=3, help="of each of PostgreSQL, Redis and the web server")
    parser.add_argument("--seed", type=int, default=1)
    figures, broken = soak(**vars(parser.parse_args()), say=lambda text: print(text, file=sys.stderr))
    print(json.dumps(figures | broken, indent=2))
    return any(broken.values())


if __name__ == "__main__":
    sys.exit(main())
