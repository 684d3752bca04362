"""Pinning, archiving, exporting and rating."""

from bs4 import BeautifulSoup
from pygments.lexers import get_all_lexers

from agents.replays.models import Check
from primer_site.core.markdown import render_markdown
from primer_site.core.web.highlighting import ALIASES, LANGUAGES
from tests.console.pages import texts
from tests.support.lab import ok, settled
from tests.support.model_server import call, play


def test_pinned_chats_come_first_and_archived_ones_are_only_searched(lab, member):
    lab.agent()
    ids = [member.create("chats/", agent="helper", title=title)["id"] for title in ("Old", "Put away", "New")]
    assert ok(member.api.patch(f"chats/{ids[0]}/", json={"pinned": True}))["pinned"]
    member.browser.post(f"/chats/{ids[1]}/flags/", data={"archived": "true"})
    shown = [texts(member.browser.get(f"/chats/{path}"), ".chat-cell a") for path in ("", "archived/", "?q=away")]
    assert shown == [["Old", "New"], ["Put away"], ["Put away"]]
    assert [row["id"] for row in ok(member.api.get("chats/?archived=true"))["results"]] == [ids[1]]


def test_an_export_has_every_message_and_none_can_swallow_the_next(lab, member):
    chat = lab.chat(member, name="Pay Desk")
    ok(member.api.patch(chat.path, json={"title": 'Ré/sumé "1"\n# x'}))
    chat.say(play(call("bank__pay", amount=5, to="```"), "Open\n```py\nx = 1")), chat.say("Next")
    assert ok(member.api.get(f"{chat.path}export/?as=json")) == chat.read() | {"messages": chat.messages()}
    exported = member.api.get(f"{chat.path}export/?as=md")
    assert exported.headers["Content-Disposition"] == "attachment; filename*=utf-8''r%C3%A9sum%C3%A9-1-x.md"
    assert render_markdown(exported.text).count("<h2>") == 5 and "paid 5" in exported.text
    assert exported.text.count("## Pay Desk · ") == 3
    assert member.api.get(f"{chat.path}export/?as=pdf").status_code == 400


def test_operators_see_counts_and_only_the_turns_that_were_sent(lab, member, operator):
    chat = lab.chat(member)
    chat.say(play(call("bank__pay", amount=5), "Walrus"))
    ok(operator.api.patch("agents/helper/", json={"temperature": 1}))
    chat.say(play('Not "so" 👍\n\\'))

    def rate(seq, **fields):
        return member.api.put(f"{chat.path}messages/{seq}/feedback/", json=fields)

    assert [rate(seq, rating=said).status_code for seq, said in [(1, "up"), (9, "up"), (4, "so")]] == [400, 404, 400]
    ok(rate(4, rating="down")), ok(rate(4, rating="up", comment="Quick"))
    member.browser.post(f"/{chat.path}messages/6/thumb/", data={"rating": "down"})
    counts = ok(operator.api.get("feedback/counts/"))["results"]
    assert [(each["version"], each["up"], each["down"]) for each in counts] == [(2, 0, 1), (1, 1, 0)]
    page, listed = operator.browser.get("/agents/helper/feedback/"), operator.api.get("feedback/")
    assert texts(page, "#counts td") == ["2 (current)", "0", "1", "1", "1", "0"] and "Quick" in page.text
    assert texts(page, "select[name=rating] option")[1:] == ["Good", "Bad"]
    assert "Walrus" not in page.text + listed.text and "member" not in listed.text
    bad, good = (each["id"] for each in ok(listed)["results"])
    assert operator.browser.get(f"/agents/helper/feedback/{good}/").status_code == 404
    assert operator.api.post(f"feedback/{good}/check/").status_code == 409

    ok(rate(4, rating="up", send_turn=True)), ok(rate(6, rating="down", send_turn=True))
    sent = operator.browser.get(f"/agents/helper/feedback/{good}/")
    assert texts(sent, ".prose") == ["Walrus"] and "paid 5" in sent.text
    for _ in range(2):
        operator.browser.post(f"/agents/helper/feedback/{good}/")
    assert Check.objects.get().must_call == ["bank__pay"]
    check = operator.create(f"feedback/{bad}/check/")
    replays = operator.create("replays/of-checks/", agent="helper")
    for replay in replays:
        settled(operator, replay["run"]["id"])
    verdicts = {each["check"]: each["verdict"]["status"] for each in ok(operator.api.get("replays/"))["results"]}
    assert verdicts.pop(check["id"]) == "failed" and list(verdicts.values()) == ["passed"]
    assert member.api.delete(f"{chat.path}messages/4/feedback/").status_code == 204
    assert operator.browser.get(f"/agents/helper/feedback/{good}/").status_code == 404


def test_code_is_coloured_and_keeps_its_text():
    known = {alias for _, aliases, _, _ in get_all_lexers(plugins=False) for alias in aliases}
    assert {ALIASES.get(language, language) for language in LANGUAGES} - known == set()
    code = 'if a < b:  # <i>\n\treturn "x&y"\n\n'
    for language, colours in [("Python", 4), ("nosuch", 0), ("yml", None), ("console", None)]:
        block = BeautifulSoup(render_markdown(f"```{language}\n{code}\n```"), "lxml").code
        assert block.text == code and not block.i and colours in (None, len(block.select("span")))
