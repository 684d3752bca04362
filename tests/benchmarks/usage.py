"""The Usage page on a million messages, beside ten thousand."""

from functools import partial

import httpx

from tests.benchmarks.pages import chat_once
from tests.benchmarks.rig.copies import multiply_conversations
from tests.benchmarks.rig.gauges import median_ms
from tests.benchmarks.rig.model import plan
from tests.benchmarks.rig.talking import prepare
from tests.support.stack import Stack, log_in
from tests.support.waiting import eventually

# Each chat has 20 messages.
CHATS, SMALL, LARGE = 50, 10, 1_000
AGE = "UPDATE runs_step SET started_at = started_at - interval '1 minute', ended_at = ended_at - interval '1 minute'"
WAITING = "SELECT count(*) FROM runs_step WHERE id > (SELECT coalesce(max(through_step), 0) FROM budgets_dailyusage)"


def page_ms(copies):
    with Stack(workers=1) as stack, httpx.Client(base_url=stack.url, timeout=70, trust_env=False) as browser:
        prepare(stack)
        for _ in range(CHATS):
            chat_once(stack.admin, plan(20, rounds=9))
        stack.workers[0].terminate()
        stack.workers[0].exit_status()
        stack.postgres.query(AGE)
        multiply_conversations(stack.postgres, copies)
        stack.revive()
        eventually(lambda: stack.postgres.query(WAITING) == [(0,)], 900)
        log_in(browser)
        return median_ms([partial(browser.get, "usage/")] * 21)


def measure():
    small = page_ms(SMALL)
    return {"small_ms": small, "ratio": page_ms(LARGE) / small}
