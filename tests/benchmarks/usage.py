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
CHATS, SMALL, LARGE = 50, 10, 100
WAITING = "SELECT count(*) FROM runs_step WHERE id > (SELECT coalesce(max(through_step), 0) FROM budgets_dailyusage)"


def page_ms(stack, browser, copies):
    multiply_conversations(stack.postgres, copies)
    eventually(lambda: stack.postgres.query(WAITING) == [(0,)], 900)
    stack.postgres.query("ANALYZE")
    return median_ms([partial(browser.get, "usage/")] * 21)


def measure():
    with Stack(workers=1) as stack, httpx.Client(base_url=stack.url, timeout=70, trust_env=False) as browser:
        prepare(stack)
        for _ in range(CHATS):
            chat_once(stack.admin, plan(20, rounds=9))
        log_in(browser)
        small, large = page_ms(stack, browser, SMALL), page_ms(stack, browser, LARGE)
        [(messages,)] = stack.postgres.query("SELECT count(*) FROM runs_message")
    return {"messages": messages, "small_ms": small, "ratio": large / small}
