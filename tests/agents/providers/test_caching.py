"""Prompt caching behind the real loop, and what is charged for cached and reasoning tokens."""

import json
from itertools import pairwise

import pytest

from tests.agents.providers.paths import only
from tests.support.lab import ok
from tests.support.wire.server import Reply, Think, Use

PROMPT = ["Pay what you are asked to pay, and say so. " * 40]


def twenty_steps(lab, member, path, width=1):
    steps = [
        Reply(Think("Next.", f"c2ln{step:04}"), *(Use("bank__pay", f'{{"amount": {step}}}') for _ in range(width)))
        for step in range(19)
    ]
    path.server.play(*steps, Reply("Paid."))
    assert lab.chat(member, path.agent(system_prompt=PROMPT)).say("Pay")["output"] == "Paid."
    assert len(path.server.requests) == 20


@only("anthropic")
@pytest.mark.parametrize(("width", "least"), [(1, 0.9), (12, 0.89)])
def test_each_step_of_a_long_turn_reads_all_before_it_from_claudes_cache(lab, member, path, width, least):
    twenty_steps(lab, member, path, width)
    uses = path.server.cache_uses
    assert all(read == sum(before) for before, (read, _, _) in pairwise(uses))
    assert sum(read for read, _, _ in uses[1:]) / sum(map(sum, uses[1:])) >= least


@only("openai_compatible", "responses", "gemini", "ollama")
def test_where_the_provider_caches_by_itself_each_request_only_adds_to_the_one_before(lab, member, path):
    twenty_steps(lab, member, path)
    for before, after in pairwise(path.server.requests):
        (name,) = before.keys() & {"messages", "input", "contents"}
        assert json.dumps(after | {name: after[name][: len(before[name])]}) == json.dumps(before)


@only("anthropic")
def test_cached_tokens_are_priced_apart_and_usage_shows_what_they_saved(lab, admin, path):
    counts = {"cache_read_input_tokens": 800_000, "cache_creation_input_tokens": 100_000}
    path.server.play(Reply("ok", usage=(100_000, 1_000), more_usage=counts))
    chat = lab.chat(admin, path.agent())
    prices = {"input": 3, "output": 15, "cached_input": 0.3, "cache_write": 3.75}
    admin.create("prices/", provider="anthropic", model=path.server.model, **prices)
    usage = chat.say("Hello")["usage"]
    assert (usage["input_tokens"], usage["cached_tokens"], usage["cache_write_tokens"]) == (10**6, 800_000, 100_000)
    (row,) = ok(admin.api.get("usage/"))["results"]
    assert (row["cost"], row["cache_savings"]) == pytest.approx((0.3 + 0.24 + 0.375 + 0.015, 2.16 - 0.075))
    assert "$2.08" in (page := admin.browser.get("/usage/").text) or "$2.09" in page


@only("openrouter")
def test_what_openrouter_charged_is_the_cost(lab, admin, path):
    path.server.play(Reply("ok", more_usage={"cost": 0.25}))
    lab.chat(admin, path.using(model="unlisted").agent()).say("Hello")
    assert ok(admin.api.get("usage/"))["results"][0]["cost"] == 0.25
