"""Reading server-sent events, and keeping the connection."""

import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agents.providers.adapters.common.posting import EventReader
from agents.providers.events import Usage
from tests.agents.providers.paths import asked
from tests.support.wire.openai import chunk
from tests.support.wire.server import Raw, Reply, sse


@given(st.lists(st.text(), max_size=4), st.sampled_from(["\n", "\r\n"]), st.integers(1, 40))
def test_events_are_the_same_wherever_the_bytes_are_cut(texts, newline, size):
    events = "".join(f": ping\n\nevent: x\ndata:{json.dumps({'t': text}, ensure_ascii=False)}\n\n" for text in texts)
    data = f"{events}data: [DONE]\n\n".replace("\n", newline).encode()
    reader = EventReader()
    read = [event["t"] for start in range(0, len(data), size) for event in reader.feed(data[start : start + size])]
    assert (read, reader.done) == (texts, True)


def test_usage_is_taken_from_any_chunk(tuned):
    early = sse({"choices": [], "usage": {"prompt_tokens": 5, "completion_tokens": 2}})
    tuned.server.play(Reply(Raw(early), Raw(sse({"choices": [], "usage": None})), "Hi", usage=None))
    assert tuned.ask().usage == Usage(5, 2)


def test_the_pieces_of_two_calls_may_alternate(tuned):
    pieces = [
        {"index": 0, "id": "A", "function": {"name": "shop__status", "arguments": '{"order":'}},
        {"index": 1, "id": "B", "function": {"name": "shop__refund", "arguments": '{"order":'}},
        {"index": 0, "function": {"arguments": '"A17"}'}},
        {"index": 1, "id": "B", "function": {"arguments": '"B2"}'}},
    ]
    tuned.server.play(Reply(*(Raw(chunk({"tool_calls": [piece]})) for piece in pieces)))
    assert asked(tuned.ask()) == [("shop__status", {"order": "A17"}), ("shop__refund", {"order": "B2"})]


def test_an_emoji_split_between_chunks_is_whole(tuned):
    tuned.server.play(Reply("Hi \ud83d", "\ude00"))
    assert tuned.ask().text == "Hi 😀"


@pytest.mark.parametrize("data", [b"data: {not json\n\n", b"data: [1]\n\n", b'data: {"choices": 7}\n\n'])
def test_a_garbled_event_is_never_passed_over(tuned, data):
    tuned.server.play(Reply("Half", Raw(data), "and the rest"), Reply("Whole"))
    assert tuned.ask().text == "Whole"


def test_one_connection_serves_many_requests(path):
    for _ in range(5):
        path.ask()
    assert len(path.server.peers) < 5


def test_only_bedrock_needs_a_model_library():
    script = """
import sys, primer_site.asgi, primer_site.urls
from agents.budgets.prices import listed_rate
from tests.agents.providers.paths import SERVERS, Path
servers = {each: each() for each in set(SERVERS.values())}
answers = {Path(kind, servers[server]).ask().text for kind, server in SERVERS.items() if kind != "bedrock"}
assert listed_rate("openai", "gpt-4o")
print(answers, {"litellm", "mistralrs", "openai", "anthropic", "boto3", "azure.identity"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "{'ok'} set()"
