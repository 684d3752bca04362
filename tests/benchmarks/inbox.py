"""An approver's Inbox with 10,000 open items, beside 100."""

from functools import partial

import httpx

from tests.benchmarks.parked import park
from tests.benchmarks.rig.copies import multiply_conversations
from tests.benchmarks.rig.gauges import median_ms
from tests.benchmarks.rig.talking import prepare
from tests.support.stack import Stack, log_in

FEW, MANY = 100, 10_000
# The last of each finds nothing, so it has to read every item.
PAGES = ["inbox/", "inbox/?q=current", "inbox/?q=1042"]
LISTS = ["inbox/?status=open&limit=50", "inbox/?status=open&limit=50&search=current", "inbox/?status=open&search=1042"]


def times(stack, browser):
    loads = {f"/{path}": partial(browser.get, path) for path in PAGES}
    loads |= {f"/api/v1/{path}": partial(stack.admin.api.get, path) for path in LISTS}
    return {name: median_ms([load] * 31) for name, load in loads.items()}


def measure():
    with Stack(workers=1) as stack, httpx.Client(base_url=stack.url, timeout=70, trust_env=False) as browser:
        prepare(stack)
        requester = stack.client("requester", "member")
        stack.admin.create("groups/", id="finance", members=["admin"])
        stack.admin.create(
            "policies/", toolset="system", tool="current_time", otherwise="ask", approver_groups=["finance"]
        )
        for _ in range(FEW):
            park(requester)
        log_in(browser)
        few = times(stack, browser)
        multiply_conversations(stack.postgres, MANY // FEW)
        many = times(stack, browser)
    return {name: {"few_ms": few[name], "ratio": many[name] / few[name]} for name in few}
