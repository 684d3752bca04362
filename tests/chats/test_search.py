"""Searching inside chats and sessions."""

from datetime import timedelta

import pytest

from agents.message_search import full_text, indexing, searching
from agents.message_search.models import WordList, scope_of
from agents.message_search.words import terms_of
from tests.console.pages import parse, texts
from tests.support.lab import ok, settled, start_session
from tests.support.model_server import call, play
from tests.support.waiting import eventually


def found(person, query, path="chats/", **more):
    return [row["id"] for row in ok(person.api.get(path, params={"search": query, **more}))["results"]]


# With 1, the older chat is found by the database's own index.
@pytest.mark.parametrize("newest_read", [1, 400])
def test_a_search_finds_words_of_messages_and_titles(lab, member, admin, monkeypatch, newest_read):
    monkeypatch.setattr(searching, "NEWEST_READ", newest_read)
    first, second, others = lab.chat(member), lab.chat(member), lab.chat(admin)
    ok(member.api.patch(first.path, json={"title": "Quarterly plan 👍"}))
    first.say("Hello"), first.say("filler " * 40 + "The <b>Zürich</b> invoice_1042 is in 東京都, at 100%")
    second.say(play(call("bank__statement", length=5), "An invoice")), others.say("Zurich invoice")

    for query in ("ZURICH", "züri", "1042 hello", "京都", "東", "arterl", "plan invoice", "👍", '"100%"', "at"):
        assert found(member, query) == [first.id], query
    for query in ("rich", "zurich xxend", "都京", "%", "a", "zurich OR none", "' | !:* ("):
        assert found(member, query) == [], query
    assert found(member, "invoice") == [second.id, first.id] and found(member, "xxend") == [second.id]
    assert found(member, "invoice", limit=1, offset=1) == [first.id] and found(member, "invoice", pinned=True) == []

    (row,) = ok(member.api.get("chats/?search=zurich"))["results"]
    assert row["match"]["seq"] == 3 and row["match"]["text"].startswith("…filler") and "Zürich" in row["match"]["text"]
    page = member.browser.get("/chats/?q=zurich 京都")
    assert texts(page, ".match mark") == ["Zürich", "京都"] and not parse(page).select(".match b")

    ok(member.api.patch(first.path, json={"title": "Renamed"}))
    second.say("Now Zurich")
    assert found(member, "quarterly") == [] and found(member, "zurich") == [second.id, first.id]
    member.api.delete(second.path)
    indexed = full_text.having_all(scope_of("chat", member.user.pk), terms_of("zurich"))
    assert found(member, "zurich") == [chat_id for _, chat_id in indexed] == [first.id]


def test_strokes_vowel_marks_and_korean_endings_do_not_hide_a_word(lab, member):
    chat = lab.chat(member)
    chat.say("Hello"), chat.say("Łódź Søren Đặng ılık cœur مُحَمَّد שָׁלוֹם 서울에서 Ur\xadlaub")
    for query in ("lodz", "ŁÓDŹ", "soren", "dang", "ILIK", "coeur", "محمد", "שלום", "서울", "urlaub"):
        assert found(member, query) == [chat.id], query
    assert texts(member.browser.get("/chats/?q=lodz 서울"), ".match mark") == ["Łódź", "서울에서"]


def test_workers_index_a_long_session_in_parts_and_operators_find_a_triggers(lab, admin, operator, member, monkeypatch):
    monkeypatch.setattr(indexing, "QUIET_AFTER", timedelta(0))
    monkeypatch.setattr(indexing, "MESSAGES_AT_ONCE", 2)
    lab.agent()
    own = start_session(member, agent="helper", input=play(call("bank__pay", amount=7), "Walrus"))
    settled(member, own.first_run)
    admin.create("triggers/", id="nightly", kind="webhook", secret="s" * 32, agent="helper", input="Walrus")
    fired = ok(admin.api.post("triggers/nightly/fire/", json={}), 202)["session"]
    indexing.index_quiet_conversations()
    eventually(lambda: WordList.objects.filter(transcript=own.id, words__contains=" paid").exists())
    results = [found(person, "walrus", "sessions/") for person in (member, operator)]
    assert results == [[own.id], [fired]] and found(operator, "night", "sessions/") == [fired]
    assert texts(member.browser.get("/sessions/?q=paid"), ".match") == ["paid 7"]
