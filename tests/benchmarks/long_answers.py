"""A chat of 15 tables of 30,000 characters, and the API while eight tabs get one of 200,000."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import httpx
from websockets.sync.client import connect

from tests.benchmarks.pages import settle
from tests.benchmarks.rig.gauges import median_ms
from tests.support.model_server import ModelServer, Reply
from tests.support.stack import Stack, log_in

ANSWERS, TABS = 15, 8


def table(length, tag):
    rows = "".join(f"| {tag} | {number} | left | right | 1 | 2 |\n" for number in range(length // 30))
    return f"| a | b | c | d | e | f |\n|-|-|-|-|-|-|\n{rows}"[:length]


def chat_of(client, model, answers):
    chat = client.create("chats/", agent="writer")["id"]
    for answer in answers:
        model.will(answer)
        settle(client, client.api.post(f"chats/{chat}/messages/", json={"content": "Go"}).json()["run"]["id"])
    return chat


def watch(stack, browser, chat, ready):
    """As a tab does: follow the socket, then read the stored answer."""
    address, login = f"ws{stack.url.removeprefix('http')}/ws/v1/chats/{chat}/", f"Bearer {stack.admin.token}"
    with connect(address, additional_headers={"Authorization": login}, proxy=None, max_size=None) as connection:
        frames = map(json.loads, connection)
        next(frame for frame in frames if frame["type"] == "ready")
        ready.wait()
        next(frame for frame in frames if frame["type"] == "run" and frame["run"]["status"] == "completed")
    browser.get(f"transcripts/{chat}/changes/").raise_for_status()


def api_ms_while_watched(stack, browser, model, answer):
    chat, ready, times = chat_of(stack.admin, model, []), threading.Barrier(TABS + 1), []
    model.will(Reply(answer))
    with ThreadPoolExecutor(TABS) as pool:
        tabs = [pool.submit(watch, stack, browser, chat, ready) for _ in range(TABS)]
        ready.wait(30)
        stack.admin.api.post(f"chats/{chat}/messages/", json={"content": "Go"})
        while not all(tab.done() for tab in tabs):
            times.append(median_ms([partial(stack.admin.api.get, "me/")]))
            time.sleep(0.02)
    for tab in tabs:
        tab.result()
    return max(times)


def measure():
    model = ModelServer()
    with Stack(workers=0) as stack, httpx.Client(base_url=stack.url, timeout=70, trust_env=False) as browser:
        models = [{"name": "fake", "context_window": 10**6}]
        stack.admin.create("providers/", id="lab", kind="openai_compatible", base_url=model.url, models=models)
        stack.admin.create("agents/", id="writer", provider="lab", model="fake")
        log_in(browser)
        short = chat_of(stack.admin, model, ["Done."] * ANSWERS)
        long = chat_of(stack.admin, model, [table(30_000, number) for number in range(ANSWERS)])
        short_ms = median_ms([partial(browser.get, f"chats/{short}/")] * 11)
        first_ms, later_ms = (median_ms([partial(browser.get, f"chats/{long}/")] * views) for views in (1, 11))
        huge = table(200_000, "x")
        # As many tokens, in a code block, which costs next to nothing to render.
        plain_ms, table_ms = (api_ms_while_watched(stack, browser, model, text) for text in (f"```\n{huge}", huge))
    return {
        "view_of_short_answers_ms": short_ms,
        "first_view": {"ms": first_ms, "ratio": first_ms / short_ms},
        "later_views": {"ms": later_ms, "ratio": later_ms / short_ms},
        "slowest_api_call": {"ms": table_ms, "ratio_to_a_code_block": table_ms / plain_ms},
    }
