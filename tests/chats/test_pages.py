import pytest

from agents.runs.models import Message, Transcript
from agents.runs.pages.entries import ENTRIES_PER_PAGE
from tests.console.pages import parse, texts
from tests.support.model_server import Reply, call, play

LIVE = {"HX-Request": "true"}


def add_messages(chat, count):
    Message.objects.bulk_create(
        Message(transcript_id=chat.id, seq=seq, role="user" if seq % 2 else "assistant", content=f"line {seq}")
        for seq in range(1, count + 1)
    )
    Transcript.objects.filter(id=chat.id).update(last_seq=count)


def keys(response):
    return [int(entry["data-key"]) for entry in parse(response).select(".entries > .entry")]


def test_a_chat_is_started_renamed_found_and_deleted(lab, member):
    lab.agent()
    lab.chat(member)
    path = member.browser.post("/chats/new/", data={"agent": "helper"}).headers["Location"]
    member.browser.post(f"{path}rename/", data={"title": "<b>Rent</b>"})
    assert texts(member.browser.get("/chats/?q=rent"), ".chat-cell") == ["<b>Rent</b>"]
    member.browser.post(f"{path}delete/")
    assert texts(member.browser.get("/chats/"), ".chat-cell") == ["New chat"]


def test_an_agent_above_ones_role_is_neither_offered_nor_started(lab, member):
    lab.agent()
    lab.agent("treasurer", min_role="operator")
    assert texts(member.browser.get("/chats/new/"), ".agent-choice strong") == ["helper"]
    assert member.browser.post("/chats/new/", data={"agent": "treasurer"}).status_code == 403


def test_nobody_else_sees_a_chat_or_any_part_of_it(lab, member, admin):
    chat = lab.chat(member)
    run = chat.say(play(call("bank__pay", amount=1), "Paid."))
    step = parse(member.browser.get(f"/runs/{run['id']}/")).select_one(".node-body[hx-get]")["hx-get"]
    paths = [f"/chats/{chat.id}/", f"/runs/{run['id']}/", f"/calls/{run['tool_calls'][0]['id']}/result/", step]
    paths += [f"/transcripts/{chat.id}/{part}" for part in ("", "earlier/", "changes/")]
    assert {member.browser.get(path).status_code for path in paths} == {200}
    assert {admin.browser.get(path).status_code for path in paths} == {404}


def test_a_long_chat_opens_at_its_end_and_is_read_upward(lab, member):
    chat = lab.chat(member)
    add_messages(chat, 100)
    shown = keys(member.browser.get(f"/chats/{chat.id}/"))
    assert shown == list(range(101 - ENTRIES_PER_PAGE, 101))
    while earlier := keys(member.browser.get(f"/transcripts/{chat.id}/earlier/", params={"before": shown[0]})):
        shown = earlier + shown
    assert shown == list(range(1, 101))


@pytest.mark.parametrize("query", ["earlier/?before=x", "changes/?after=-1", f"changes/?through={2**40}"])
def test_a_bad_seq_is_refused(lab, member, query):
    assert member.browser.get(f"/transcripts/{lab.chat(member).id}/{query}").status_code == 400


def test_a_long_result_is_cut_and_can_be_read_whole(lab, member):
    chat = lab.chat(member)
    chat.say(play(call("bank__statement", length=80_000), "Read."))
    page = parse(member.browser.get(f"/chats/{chat.id}/"))
    button = page.select_one(".value > button")
    assert button.text == "Show all 80,000 characters"
    assert "xEND" not in page.text
    assert texts(member.browser.get(button["hx-get"]), "pre") == ["x" * 79_997 + "END"]


def test_a_call_of_unknown_outcome_says_so_without_being_opened(lab, member):
    chat = lab.chat(member)
    chat.say(play(call("bank__wire", amount=5), "Unsure."))
    page = member.browser.get(f"/chats/{chat.id}/")
    assert "unknown" in texts(page, ".call-head")[0].lower()
    assert "The line went dead." in texts(page, ".call-note")[0]


def test_reasoning_is_folded(lab, member):
    chat = lab.chat(member)
    chat.say("hello")
    Message.objects.filter(role="assistant").update(reasoning={"source": "lab", "text": "Be <i>brief</i>."})
    assert texts(member.browser.get(f"/chats/{chat.id}/"), ".reasoning:not([open]) > div") == ["Be <i>brief</i>."]


def test_compacting_during_a_run_is_refused_with_the_reason(lab, member):
    chat = lab.chat(member)
    lab.model.will(Reply("one two", hold=lab.bank.release))
    chat.send("hello")
    refused = member.browser.post(f"/chats/{chat.id}/compact/", headers=LIVE)
    assert texts(refused, "[role=alert]") == ["A run is going. Wait for it to end, or stop it."]
