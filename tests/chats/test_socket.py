import json
import threading

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from primer_site.core.models import ApiToken
from primer_site.core.runtime import news
from tests.support.lab import decide, ok, streamed_text
from tests.support.model_server import Reply, call, play
from tests.support.waiting import eventually


def seqs(frames):
    return [frame["message"]["seq"] for frame in frames if frame["type"] == "message"]


def test_an_answer_streams_and_the_last_run_frame_comes_last(lab, member):
    text = " ".join(f"wörd{number}🙂" for number in range(3000))
    lab.model.will(text)
    with lab.chat(member).socket() as socket:
        socket.send("hi")
        frames = socket.until_run()

    assert streamed_text(frames) == frames[-2]["message"]["content"] == frames[-1]["run"]["output"] == text
    assert seqs(frames) == [1, 2]


def test_a_socket_that_joins_in_mid_answer_gets_the_text_so_far_and_the_rest(lab, member):
    chat, hold = lab.chat(member), threading.Event()
    lab.model.will(Reply("one two three", hold=hold, gap=0.03))
    with chat.socket() as first:
        first.send("hi")
        start = first.until("delta")
        with chat.socket("?after=0") as second:
            assert (seqs(second.replayed), second.replayed[-1]["run"]["status"]) == ([1], "running")
            so_far = second.until("delta")
            assert streamed_text(so_far) == "one "
            hold.set()
            assert streamed_text(so_far + second.until_run()) == "one two three"
        assert streamed_text(start + first.until_run()) == "one two three"


def test_after_replays_what_was_missed(lab, member):
    chat = lab.chat(member)
    chat.say("one")
    chat.say("two")

    with chat.socket("?after=2") as socket:
        assert (seqs(socket.replayed), socket.replayed[-1]["run"]["status"]) == ([3, 4], "completed")
    with chat.socket() as socket:
        assert socket.replayed == []


def test_a_retried_answer_replaces_the_broken_one(lab, member):
    lab.model.will(Reply("half an", cut=True, gap=0.03), "whole answer")
    with lab.chat(member).socket() as socket:
        socket.send("hi")
        frames = socket.until_run()

    assert streamed_text(frames) == "whole answer"
    assert any(frame["type"] == "progress" and "Trying again" in frame["detail"] for frame in frames)


def test_nothing_is_lost_when_all_news_is(lab, member, monkeypatch):
    with lab.chat(member).socket() as socket:
        monkeypatch.setattr(news, "post", lambda topic, event: None)
        socket.send("hi")
        frames = socket.until_run()

    assert (streamed_text(frames), seqs(frames)) == ("ok", [1, 2])


def test_an_approval_appears_live_and_again_on_reconnecting(lab, member, operator):
    lab.policy()
    chat = lab.chat(member)
    with chat.socket() as socket:
        socket.send(play(call("bank__pay", amount=1), {"echo": True}))
        (item,) = [frame["item"] for frame in socket.until_run("parked") if frame["type"] == "inbox"]
    with chat.socket() as socket:
        assert socket.replayed[0] == {"type": "inbox", "item": item}
        ok(decide(operator, item))
        frames = socket.until_run()

    assert [frame["item"]["status"] for frame in frames if frame["type"] == "inbox"] == ["approved"]
    assert streamed_text(frames) == "paid 1"


def test_cancel_keeps_what_was_written(lab, member):
    chat = lab.chat(member)
    lab.model.will(Reply("so far, never more", hold=threading.Event()))
    with chat.socket() as socket:
        socket.send("hi")
        socket.until("delta")
        socket.connection.send('{"type": "cancel"}')
        assert socket.until_run()[-1]["run"]["status"] == "cancelled"

    assert chat.contents() == ["hi", "so ", "Stopped."]
    eventually(lambda: not lab.model.streams)
    assert chat.say("again")["output"] == "ok"


def test_a_bad_frame_gets_an_error_and_the_socket_goes_on(lab, member):
    frames = ["{", "[]", b"\xff", '{"type": "shout"}', '{"type": "send"}', '{"type": "send", "content": " "}']
    frames += ['{"type": "send", "content": "a", "role": 1}', '{"type": "cancel"}', "[" * 100_000]
    with lab.chat(member).socket() as socket:
        for frame in frames:
            socket.connection.send(frame)
            assert socket.until("error")[-1]["detail"]
        socket.send("hi")
        assert socket.until_run()[-1]["run"]["output"] == "ok"


def test_a_socket_needs_the_owners_login_and_our_origin(lab, member, admin, server):
    url, cookie = lab.chat(member).socket_url, {"Cookie": f"sessionid={member.session_id}"}
    with connect(url, additional_headers=cookie, origin=server, proxy=None) as connection:
        assert json.loads(connection.recv(10)) == {"type": "ready"}

    strangers = [{}, {"Authorization": "Bearer wrong"}, {"Authorization": f"Bearer {admin.token}"}]
    for headers in [*strangers, cookie | {"Origin": "https://elsewhere.example"}, cookie | {"Origin": "null"}]:
        with pytest.raises(InvalidStatus, match="403"):
            connect(url, additional_headers=headers, proxy=None).close()


def test_a_revoked_token_sends_nothing_more(lab, member):
    with lab.chat(member).socket() as socket:
        ApiToken.objects.all().delete()
        socket.send("hi")
        assert socket.until("error")[-1]["code"] == "permission_denied"


def test_the_socket_of_a_deleted_chat_closes(lab, member):
    chat = lab.chat(member)
    with chat.socket() as socket:
        member.api.delete(chat.path)
        assert socket.until("error")[-1]["code"] == "not_found"
        with pytest.raises(ConnectionClosed):
            socket.connection.recv(10)
