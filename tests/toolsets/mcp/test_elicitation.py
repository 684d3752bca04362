import sys

import pytest

from agents.runs.engine import call_channel
from tests.support.lab import call_statuses, decide, ok, open_items, settled
from tests.support.mcp import desk
from tests.support.mcp.remote import serving
from tests.support.model_server import call, play
from tests.support.waiting import eventually
from tests.toolsets.calling import refusal, start_call
from toolsets.mcp import elicitation

TOOLS = ["desk__book", "desk__check_in", "desk__print_tickets", "system__read_resource"]


@pytest.fixture
def modern(admin):
    server = desk.desk()
    with serving(lambda origin: server.streamable_http_app()) as origin:
        admin.create("toolsets/", id="desk", kind="mcp_http", url=f"{origin}/mcp", send_identity=True)
        yield server


@pytest.fixture
def older(admin):
    with serving(lambda origin: desk.older(desk.desk().streamable_http_app())) as origin:
        yield admin.create("toolsets/", id="desk", kind="mcp_http", url=f"{origin}/mcp", timeout_seconds=1)


def form_of(person, run_id):
    (item,) = eventually(lambda: open_items(person, run_id))
    assert item["kind"] == "form"
    return item


def result_of(person, run_id):
    eventually(lambda: settled(person, run_id)["status"] == "completed")
    return settled(person, run_id)["tool_calls"][0]["result"]


def test_a_call_parks_for_each_form_and_is_approved_only_once(modern, lab, member, operator):
    lab.policy("check_in", toolset="desk")
    run = lab.chat(member, tools=TOOLS).say(play(call("desk__check_in")))["id"]
    ok(decide(operator, open_items(member, run)[0]))

    seat = form_of(member, run)
    assert (seat["question"], call_statuses(settled(member, run))) == ("Where?", ["parked"])
    assert decide(operator, seat).status_code == 404
    assert "'roof' is not one of" in refusal(decide(member, seat, arguments={"seat": "roof"}))["arguments"]
    assert "This field is required" in member.browser.post(f"/inbox/{seat['id']}/", data={"decision": "approve"}).text
    member.browser.post(f"/inbox/{seat['id']}/", data={"field_0": "aisle", "field_1": "1", "field_2": "on"})
    assert "<dt>Meal</dt><dd>Yes</dd>" in member.browser.get(f"/inbox/{seat['id']}/").text
    pay = form_of(member, run)
    assert pay["form"] == {"url": "https://pay.example.com/1"}
    ok(decide(member, pay, "reject"))

    answers = {"seat": ("accept", {"bags": 1, "seat": "aisle", "meal": True}), "pay": ("decline", None)}
    assert (result_of(member, run), modern.legs) == (str(answers), [None, "asked"])


def test_a_form_says_beside_each_field_what_is_wrong_and_shows_choices_by_their_titles(
    modern, lab, member, monkeypatch
):
    fields = {
        "seat": {"type": "string", "oneOf": [{"const": "w", "title": "Window"}]},
        "n": {"type": "number", "maximum": 5},
        "mail": {"type": "string", "format": "email"},
        "at": {"type": "string", "format": "date-time"},
        "code": {"type": "string", "minLength": 3},
        "extras": {"type": "array", "items": {"enum": ["a", "b", "c"]}, "minItems": 2},
    }
    monkeypatch.setitem(desk.SEAT, "properties", fields)
    run = lab.chat(member, tools=TOOLS).say(play(call("desk__check_in")))["id"]
    page = f"/inbox/{form_of(member, run)['id']}/"

    def send(*values):
        return member.browser.post(page, data={f"field_{number}": each for number, each in enumerate(values)}).text

    refused = send("w", "9", "ada", "tomorrow", "x", "a")
    assert [number for number in range(6) if f'_field_{number}_error" role' in refused] == [1, 2, 3, 4, 5]
    send("w", "2", "ada@example.com", "2026-03-14T15:00:00+01:00")
    answered = member.browser.get(page).text
    assert "<dd>Window</dd><dt>N</dt><dd>2</dd>" in answered
    assert "Extras" not in answered


def test_a_field_that_was_cleared_does_not_get_its_default_back(modern, lab, member, monkeypatch):
    fields = {
        "seat": {"type": "string", "default": "aisle"},
        "note": {"type": "string", "default": "Call me"},
        "mail": {"type": "string", "format": "email", "default": "ada@example.com"},
        "code": {"type": "string", "pattern": "^[A-Z]+$", "default": "AB"},
        "meal": {"type": "string", "enum": ["fish"], "default": "fish"},
        "bags": {"type": "integer", "default": 1},
        "extras": {"type": "array", "items": {"enum": ["a"]}, "default": ["a"]},
        "remark": {"type": "string"},
    }
    monkeypatch.setitem(desk.SEAT, "properties", fields)
    run = lab.chat(member, tools=TOOLS).say(play(call("desk__check_in")))["id"]

    member.browser.post(f"/inbox/{form_of(member, run)['id']}/", data={"field_0": "window"})
    ok(decide(member, form_of(member, run), "reject"))

    assert str({"seat": "window", "note": "", "extras": []}) in result_of(member, run)


def test_an_older_server_holds_its_call_and_each_user_gets_their_own_form(older, lab, member, make_person):
    people = {"ada": member, "bob": make_person("bob")}
    runs = {
        name: lab.chat(person, tools=TOOLS).send(play(call("desk__book", name=name, after=0.2)))
        for name, person in people.items()
    }

    items = {name: form_of(person, runs[name]) for name, person in people.items()}
    assert [item["question"] for item in items.values()] == ["Where does ada sit?", "Where does bob sit?"]
    ok(decide(people["bob"], items["bob"], arguments={"seat": "window"}))
    assert result_of(people["bob"], runs["bob"]) == "bob: accept {'bags': 1, 'seat': 'window'}"
    ok(member.api.post(f"runs/{runs['ada']}/cancel/"))
    assert open_items(member, runs["ada"]) == []


def test_a_held_form_times_out_by_its_own_clock_and_not_by_the_call_s(older, lab, member, monkeypatch):
    monkeypatch.setattr(call_channel, "HELD_FORM_SECONDS", 1.2)

    run = lab.chat(member, tools=TOOLS).send(play(call("desk__book", name="ada")))

    assert result_of(member, run) == "ada: cancel None"


@pytest.mark.slow
def test_over_stdio_a_question_that_could_be_another_user_s_reaches_nobody(
    admin, lab, member, make_person, monkeypatch
):
    monkeypatch.setattr(elicitation, "needing_one_call_at_a_time", set())
    admin.create("toolsets/", id="desk", kind="mcp_stdio", command=sys.executable, args=[desk.__file__])
    chats = {name: lab.chat(person, tools=TOOLS) for name, person in (("ada", member), ("bob", make_person("bob")))}

    def both_book():
        return {name: chat.send(play(call("desk__book", name=name, after=1))) for name, chat in chats.items()}

    first = both_book()
    assert "cannot tell whose" in result_of(member, first["ada"])
    chats["bob"].person.api.post(f"runs/{first['bob']}/cancel/")
    for name, run in both_book().items():
        assert form_of(chats[name].person, run)["question"] == f"Where does {name} sit?"


def test_progress_is_shown_and_only_a_real_link_can_be_read(modern, lab, member):
    chat = lab.chat(member, tools=TOOLS)
    reads = [["system__read_resource", {"uri": uri}] for uri in ("desk://ticket", "desk://staff")]

    with chat.socket() as socket:
        socket.send(play(call("desk__print_tickets"), {"calls": reads}))
        frames = socket.until_run()

    printed, ticket, staff = frames[-1]["run"]["tool_calls"]
    (progress,) = (frame for frame in frames if frame["type"] == "call_progress")
    assert progress.items() >= {"call": printed["id"], "detail": "Printing", "done": 1, "total": 4}.items()
    assert (ticket["result"], staff["status"]) == ("Seat 12A", "failed")


def test_the_server_is_told_who_asks(modern):
    result = start_call("desk__whoami", {}, groups=("ops",), end_user="c-1").result(30)

    assert result.text.endswith(str({"user": "ada", "email": "", "groups": ["ops"], "end_user": "c-1"}))
    assert modern.askers == [("ada", "c-1")]
