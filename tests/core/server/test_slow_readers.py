"""A client that stops reading holds little of the server's memory, and misses nothing when it reads on."""

import asyncio
import json
import socket
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing

import orjson
import pytest
from twisted.internet.abstract import FileDescriptor
from websockets.sync.client import connect

from agents.runs.live.feed import Feed
from agents.workspaces.models import create_workspace
from tests.support.lab import Socket, ok, settled
from tests.support.model_server import Reply
from tests.support.waiting import eventually

MB = 2**20
ANSWER = "x" * (MB // 2)
ANSWERS = 24


@pytest.fixture
def most_unsent(monkeypatch):
    """Gives the most that the server has held for any one connection."""
    sizes, check = [0], FileDescriptor._maybePauseProducer

    def after_write(transport):
        sizes.append(len(transport.dataBuffer) - transport.offset + transport._tempDataLen)
        check(transport)

    monkeypatch.setattr(FileDescriptor, "_maybePauseProducer", after_write)
    return lambda: max(sizes)


def narrow_connection(server):
    connection = socket.socket()
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**16)
    connection.connect(("127.0.0.1", int(server.rpartition(":")[2])))
    return connection


def idle_socket(chat, query=""):
    """The library stops reading once a frame waits to be taken."""
    headers = {"Authorization": f"Bearer {chat.person.token}"}
    options = {"sock": narrow_connection(chat.person.server), "max_queue": 1, "max_size": None, "close_timeout": 0}
    return connect(chat.socket_url + query, additional_headers=headers, **options)


def unread_request(person, method, path, body=""):
    connection = narrow_connection(person.server)
    headers = f"Host: localhost\r\nAuthorization: Bearer {person.token}\r\nContent-Type: application/json\r\n"
    headers += f"Connection: close\r\nContent-Length: {len(body)}\r\n"
    connection.sendall(f"{method} {path} HTTP/1.1\r\n{headers}\r\n{body}".encode())
    connection.settimeout(15)
    return connection


def size_of(events):
    return len(orjson.dumps(list(events)))


def seqs_up_to(connection, last):
    frames = Socket(connection).until("message", lambda frame: frame["message"]["seq"] == last)
    return [frame["message"]["seq"] for frame in frames if frame["type"] == "message"]


def test_a_socket_that_does_not_read_is_paused_live_and_on_replay(lab, member, most_unsent, monkeypatch):
    lab.add_provider("wide", 100_000_000)
    chat = lab.chat(member, provider="wide")
    lab.model.responder = lambda body: Reply(ANSWER)
    held, hear, read = [], Feed.hear, Feed.read_messages
    monkeypatch.setattr(Feed, "hear", lambda feed, event: (hear(feed, event), held.append(size_of(feed.events))))
    monkeypatch.setattr(Feed, "read_messages", lambda feed: (page := read(feed), held.append(size_of(page)))[0])

    with idle_socket(chat) as live:
        Socket(live).until("ready")
        for _ in range(ANSWERS):
            chat.say("More")
        with idle_socket(chat, "?after=0") as replaying:
            with chat.socket("?after=0") as reader:
                assert len(reader.replayed) > 2 * ANSWERS

            assert most_unsent() < 2 * MB
            assert max(held) < 6 * MB
            assert seqs_up_to(live, 2 * ANSWERS) == seqs_up_to(replaying, 2 * ANSWERS) == [*range(1, 2 * ANSWERS + 1)]


def test_a_streamed_answer_waits_for_its_reader(lab, member, most_unsent):
    lab.agent()
    lab.model.will(text := ("é" * 50_000 + " ") * 40)
    asked = {"model": "helper", "stream": True, "messages": [{"role": "user", "content": "Hi"}]}

    with closing(unread_request(member, "POST", "/v1/chat/completions", json.dumps(asked))) as connection:
        [run] = eventually(lambda: ok(member.api.get("runs/"))["results"])
        settled(member, run["id"])

        assert most_unsent() < 2 * MB
        assert connection.makefile("rb").read().count(b"u00e9") > text.count("é") * 0.99


@pytest.fixture
def large_file(member):
    workspace = create_workspace(member.user)
    (workspace.folder() / "large").write_bytes(bytes(24 * MB))
    return f"/api/v1/workspaces/{workspace.id}/files/large"


def test_a_download_waits_for_its_reader(member, large_file, most_unsent):
    with closing(unread_request(member, "GET", large_file)) as connection:
        assert len(member.api.get(member.server + large_file).content) == 24 * MB

        assert most_unsent() < 2 * MB
        assert connection.makefile("rb").read().count(0) == 24 * MB


def test_a_reader_that_never_comes_back_is_dropped(member, large_file, monkeypatch):
    monkeypatch.setattr("primer_site.core.patches.daphne_flow_control.STALL_SECONDS", 0.1)
    with closing(unread_request(member, "GET", large_file)) as connection:
        eventually(lambda: connection.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR))


def test_a_socket_that_sends_without_reading_is_not_read_either(lab, member, monkeypatch):
    queued, put = [0], asyncio.Queue.put_nowait
    monkeypatch.setattr(
        asyncio.Queue, "put_nowait", lambda queue, item: (put(queue, item), queued.append(queue.qsize()))
    )
    frame = json.dumps({"type": "send", "content": "Hi", "x" * 200_000: 1})

    chat = lab.chat(member)

    with idle_socket(chat) as connection, ThreadPoolExecutor(1) as thread:
        wait([thread.submit(lambda: [connection.send(frame) for _ in range(150)])], timeout=2)
        connection.socket.shutdown(socket.SHUT_RDWR)
    assert max(queued) < 10

    with chat.socket() as reader:
        for _ in range(20):
            reader.connection.send(frame)
        assert len([reader.until("error") for _ in range(20)]) == 20
