import json
import threading
from contextlib import ExitStack, contextmanager

from agents.runs.live import event_streams
from agents.runs.models import Transcript
from primer_site.core.patches.django_asgi import VIEW_THREADS
from tests.support.knowledge import TOOLS, Shelf
from tests.support.lab import Conversation, ok, settled, streamed_text
from tests.support.model_server import Reply, call


@contextmanager
def events(conversation, query="", **headers):
    """Each frame, with its event's id."""

    def parse(lines):
        event_id = None
        for line in lines:
            if line.startswith("id: "):
                event_id = int(line[4:])
            elif line.startswith(("data: ", ":")):
                yield (json.loads(line[6:]) if line[0] == "d" else {"type": "comment"}) | {"id": event_id}
                event_id = None

    headers["Accept"] = "text/event-stream"
    with conversation.person.api.stream("GET", f"{conversation.path}events/{query}", headers=headers) as response:
        assert (response.status_code, response.headers["Content-Type"]) == (200, "text/event-stream")
        yield parse(response.iter_lines())


def until(stream, kind):
    frames = [next(stream)]
    while frames[-1]["type"] != kind:
        frames.append(next(stream))
    return frames


def test_a_stream_resumes_in_the_middle_of_an_answer(lab, member, monkeypatch):
    chat, release = lab.chat(member), threading.Event()
    chat.say("One")
    lab.model.will(Reply("first second third", hold=release))
    with events(chat) as stream:
        assert until(stream, "ready")[-1]["id"] == 2
        chat.send("Two")
        assert [frame["id"] for frame in until(stream, "delta") if frame["id"]] == [3]
    with events(chat, "?after=0", **{"Last-Event-ID": "3"}) as stream:
        frames = until(stream, "delta")
        release.set()
        frames += until(stream, "message")
        assert (streamed_text(frames), [frame["id"] for frame in frames if frame["id"]]) == ("first second third", [4])
    monkeypatch.setattr(event_streams, "KEEP_ALIVE_SECONDS", 0.02)
    with events(chat, "?after=1") as stream:
        assert [frame["id"] for frame in until(stream, "ready") if frame["id"]] == [2, 3, 4]
        until(stream, "comment")
        assert member.api.delete(chat.path).is_success
        assert list(stream)[-1]["code"] == "not_found"
    assert member.api.get(f"{lab.chat(member).path}events/", headers={"Last-Event-ID": "x"}).status_code == 400


def test_a_stream_holds_no_thread_and_ends_with_its_readers_access(lab, admin, operator):
    lab.agent()
    admin.create("triggers/", id="hook", kind="webhook", secret="s", agent="helper", input="Go")
    session = Conversation(operator, "sessions", ok(admin.api.post("triggers/hook/fire/", json={}), 202)["session"])
    settled(operator, session.read()["run"])
    with ExitStack() as stack:
        streams = [stack.enter_context(events(session)) for _ in range(VIEW_THREADS + 1)]
        for stream in streams:
            until(stream, "ready")
        Transcript.objects.filter(id=session.id).update(shared=False)
        ok(admin.api.post(f"{session.path}continue/", json={"content": "Private"}), 202)
        for stream in streams:
            *frames, last = stream
            assert "Private" not in str(frames) and "no longer read" in last["detail"]


def test_a_reader_gets_no_inbox_item_or_citation_that_they_could_not_open(lab, admin, member, operator, make_person):
    admin.create("groups/", id="legal", members=["member"])
    Shelf(admin, groups=["legal"]).put({"rules.md": "Parking is free"})
    lab.policy()
    chat = lab.chat(member, tools=[*TOOLS, "bank__pay"], collections=["handbook"])
    reader, approver = (Conversation(each, "chats", chat.id) for each in (make_person("reader"), operator))
    ok(member.api.patch(chat.path, json={"shared_with": {"users": ["reader", "operator"]}}))
    lab.model.will(
        Reply(**call("knowledge__search", query="parking")), Reply("Free [1]", **call("bank__pay", amount=1))
    )

    def count(frames):
        cited = [each for frame in frames if frame["type"] == "message" for each in frame["message"]["citations"]]
        return len(cited), sum(frame["type"] == "inbox" for frame in frames)

    with reader.socket() as live:
        assert chat.say("Go")["status"] == "parked"
        assert count(live.until_run("parked")) == (0, 0)
    for person, expected in [(chat, (1, 1)), (approver, (0, 1)), (reader, (0, 0))]:
        with person.socket("?after=0") as socket, events(person, "?after=0") as stream:
            assert count(socket.replayed) == count(until(stream, "ready")) == expected
        assert person.person.api.get(f"{chat.path}export/?as=json").text.count('"quote"') == expected[0]
