"""Input past the limits of docs/limits.md, sent to a real server whose memory is capped."""

import json
import re
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest
from websockets.exceptions import ConnectionClosed

from tests.support import graphs
from tests.support.hooks import SECRET, deliver
from tests.support.lab import Conversation, ok
from tests.support.people import http_client
from tests.support.stack import Stack, log_in

MB = 2**20
# The cap counts each thread's whole stack, so the memory in use is held to a tighter bound.
CAP_ABOVE_START, GROWTH = 700 * MB, 200 * MB
PATIENCE_SECONDS = 20
DEEP = "[" * 100_000 + "]" * 100_000
ALIAS_BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(10))


def memory(pid, name):
    return int(re.search(rf"{name}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024


def blocks(megabytes):
    return (b"a=b&" * (MB // 4) for _ in range(megabytes))


@pytest.fixture(scope="module")
def stack(_model_server):
    with Stack(workers=0) as stack:
        admin, models = stack.admin, [{"name": "fake", "context_window": 8192}]
        admin.create("providers/", id="lab", kind="openai_compatible", base_url=_model_server.url, models=models)
        admin.create("agents/", id="helper", provider="lab", model="fake")
        admin.create("triggers/", id="hook", kind="webhook", secret=SECRET, agent="helper", input="Hi")
        admin.create("workspaces/", id="desk")
        admin.api.timeout = PATIENCE_SECONDS
        stack.chat = Conversation(admin, "chats", admin.create("chats/", agent="helper")["id"])
        pid = stack.server.pid
        stack.memory_at_start = memory(pid, "VmHWM")
        psutil.Process(pid).rlimit(psutil.RLIMIT_DATA, (memory(pid, "VmData") + CAP_ABOVE_START,) * 2)
        yield stack


@pytest.fixture
def stranger(stack):
    with http_client(stack.url) as client:
        client.timeout = PATIENCE_SECONDS
        yield client
        assert client.get("/healthz").status_code == 200
    assert memory(stack.server.pid, "VmHWM") - stack.memory_at_start < GROWTH


pytestmark = [pytest.mark.services, pytest.mark.usefixtures("stranger")]


@pytest.mark.parametrize("more", ["", "Expect: 100-continue\r\n"])
def test_a_body_that_is_announced_as_too_large_is_refused_unread(stack, more):
    with socket.create_connection(("127.0.0.1", urlsplit(stack.url).port), PATIENCE_SECONDS) as connection:
        connection.sendall(
            f"POST /login/ HTTP/1.1\r\nHost: localhost\r\nContent-Length: {2**40}\r\n{more}\r\n".encode()
        )
        assert connection.recv(1000).startswith(b"HTTP/1.1 413")


@pytest.mark.parametrize("length", [{}, {"Content-Length": str(100 * MB)}])
def test_a_client_that_sends_it_all_reads_the_refusal(stranger, length):
    response = stranger.post("/login/", content=blocks(100), headers=length)
    assert ok(response, 413)["errors"][0]["code"] == "too_large"


def test_strangers_cannot_fill_the_memory_with_bodies_under_the_limit(stranger):
    def post(path):
        form = {"Content-Type": "application/x-www-form-urlencoded", "Cookie": f"csrftoken={'x' * 32}"}
        return stranger.post(path, content=blocks(60), headers=form).status_code

    refusals = {"/login/": 400, "/api/v1/chats/": 401, "/mcp": 401, "/hooks/hook/": 413, "/v1/chat/completions": 401}
    with ThreadPoolExecutor(len(refusals)) as pool:
        assert dict(zip(refusals, pool.map(post, refusals), strict=True)) == refusals


def test_a_large_body_under_the_limit_arrives_whole(stack):
    api = stack.admin.api
    ok(api.put("workspaces/desk/files/large", content=blocks(3)), 201)
    assert api.get("workspaces/desk/files/large").content == b"".join(blocks(3))
    in_chunks = iter([b'{"title": ', b'"In chunks"}'])
    renamed = api.patch(stack.chat.path, content=in_chunks, headers={"Content-Type": "application/json"})
    assert ok(renamed)["title"] == "In chunks"


def policy(when):
    return {"toolset": "system", "tool": "*", "otherwise": "ask", "rules": [{"when": when, "action": "block"}]}


AGENT = {"provider": "lab", "model": "fake"}
NODE = graphs.approval("a")
PAST_A_LIMIT = {
    "body": ("chats/", {"title": "x" * 5 * MB}, "4 MB"),
    "nesting": ("chats/", DEEP, "64 levels"),
    "digits": ("chats/", "9" * 3 * MB, "digits"),
    "message": ("{chat}messages/", {"content": "x" * 250_001}, "250,?000"),
    "prompt": ("agents/", AGENT | {"system_prompt": "x" * 200_001}, "200,?000"),
    "parts": ("agents/", AGENT | {"system_prompt": ["x"] * 500_000}, "100"),
    "tools": ("agents/", AGENT | {"tools": [f"a__{n}" for n in range(200_000)]}, "5,?000"),
    "wrong items": ("{chat}messages/", {"content": "Hi", "attachments": [None] * 600_000}, "10,000"),
    "rule": ("policies/", policy("1 + " * 20_000 + "1"), "2,000"),
    "nested rule": ("policies/", policy("(" * 900 + "true" + ")" * 900), "32"),
    "nodes": ("graphs/", graphs.graph([graphs.approval(f"n{n}") for n in range(201)]), "200"),
    "edges": ("graphs/", graphs.graph([NODE], ["a a"] * 1_001), "1,?000"),
    "template": ("graphs/", graphs.graph([NODE], output="{{" + '\\"""a"' * 40_000), "never closed"),
    "trigger": ("triggers/", {"kind": "webhook", "secret": SECRET, "agent": "helper", "input": "x" * MB}, "100,000"),
    "messages": ("/v1/chat/completions", {"model": "helper", "messages": [{"role": "user"}] * 100_000}, "2,?000"),
}


@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_json_past_a_limit_is_refused_with_the_limit(stack, name):
    path, body, limit = PAST_A_LIMIT[name]
    address = stack.url + path if path.startswith("/") else path.format(chat=stack.chat.path)
    content = body if isinstance(body, str) else json.dumps(body)

    response = stack.admin.api.post(address, content=content, headers={"Content-Type": "application/json"})

    assert response.status_code in (400, 413)
    assert re.search(limit, response.text), response.text[:500]
    assert len(response.content) < MB


def test_files_past_their_limits(stack):
    api = stack.admin.api
    assert api.put("workspaces/desk/files/huge", content=blocks(33)).status_code == 413
    assert api.post(f"{stack.chat.path}attachments/", files={"file": ("a.txt", b"x" * 33 * MB)}).status_code == 413
    assert api.put(f"workspaces/desk/files/{'a/' * 50}a", content=b"").status_code == 400


@pytest.mark.parametrize("source", [ALIAS_BOMB, DEEP], ids=["aliases", "nesting"])
def test_yaml_that_would_explode(stranger, source):
    log_in(stranger)
    form = {"source": source, "csrfmiddlewaretoken": stranger.cookies["csrftoken"]}
    assert re.search("50,000 values|50 levels|maximum nesting depth", stranger.post("/graphs/_new/", data=form).text)


def test_a_frame_past_the_limit_closes_the_socket(stack):
    with stack.chat.socket() as chat, pytest.raises(ConnectionClosed):
        chat.send("x" * 5 * MB)
        chat.until("run")
    assert stack.chat.messages() == []


def test_a_webhook_past_its_limits(stranger):
    assert deliver(stranger, "hook", b" " * (MB + 1)).status_code == 413
    assert deliver(stranger, "hook", DEEP.encode()).status_code == 400
