import json

import pytest

from chats.bridges.models import Delivery, SlackLink
from chats.models import Chat
from tests.support.documents import locked_pdf, pdf
from tests.support.lab import ok
from tests.support.listeners import Listener
from tests.support.model_server import Reply, call, play
from tests.support.slack import BOT, SECRET, TEAM, TOKEN, Slack, buttons, mentions_in
from tests.support.waiting import eventually

AT = f"<@{BOT}> "


@pytest.fixture
def slack(lab, admin, member, operator, nobody):
    lab.agent(tools=[*lab.bank.tool_ids, "system__ask_user"])
    SlackLink.objects.create(user=member.user, team=TEAM, slack_user="UMEMBER")
    SlackLink.objects.create(user=operator.user, team=TEAM, slack_user="UOPERATOR")
    with Slack(nobody) as slack:
        credentials = {"token": TOKEN, "secret": SECRET, "url": f"{slack.url}api/"}
        admin.create("bridges/", id="slack", kind="slack", agent="helper", **credentials)
        yield slack
    assert slack.refused == []


def test_only_a_fresh_signed_request_is_taken(slack):
    body = json.dumps({"type": "url_verification", "challenge": "abc"})

    assert ok(slack.send(body)) == {"challenge": "abc"}
    assert slack.send(body, secret="another").status_code == slack.send(body, age=400).status_code == 401
    assert slack.send(body, headers={"X-Slack-Request-Timestamp": "9" * 400}).status_code == 401
    assert slack.send("[]").status_code == 400


def test_a_mention_opens_one_chat_and_its_thread_continues_it(slack, member):
    thread = slack.say("UMEMBER", AT + play("**Hello**"), retries=3)
    assert (slack.nth(1)["text"], slack.nth(1)["thread_ts"]) == ("*Hello*", thread)

    slack.say("UMEMBER", "Not for the agent")
    slack.say("UMEMBER", "From an app", thread_ts=thread, bot_id="B1")
    slack.say("UMEMBER", "1 &lt; 2", thread_ts=thread)

    assert slack.nth(2)["thread_ts"] == thread
    (chat,) = ok(member.api.get("chats/"))["results"]
    messages = ok(member.api.get(f"chats/{chat['id']}/messages/"))["results"]
    assert [message["content"] for message in messages] == [play("**Hello**"), "**Hello**", "1 < 2", "ok"]


def test_nobody_else_speaks_in_a_chat(slack, lab):
    thread = slack.say("UMEMBER", AT + "Hi")
    slack.nth(1)

    slack.say("UOPERATOR", "Talking among ourselves", thread_ts=thread)
    slack.say("UOPERATOR", AT + "Me too", thread_ts=thread)

    assert slack.whispered("someone else's")["user"] == "UOPERATOR"
    assert Chat.objects.get().transcript.last_seq == 2


def test_an_unlinked_sender_is_told_how_to_link_and_a_code_works_once(slack, admin):
    slack.say("UNEW", "Hi", channel="D1")
    assert f"{admin.server}/slack/" in slack.whispered("not linked")["text"]
    assert not Chat.objects.exists()

    command = ok(admin.api.post("slack-links/code/"), 201)["command"]
    slack.say("UNEW", command, channel="D1")
    slack.say("ULATE", command, channel="D2")
    slack.say("UNEW", "Hi", channel="D1")

    assert slack.whispered("expired or been used")["user"] == "ULATE"
    assert (slack.nth(1)["channel"], Chat.objects.get().transcript.owner) == ("D1", admin.user)


def test_only_someone_who_may_decide_can_and_the_call_runs_once(slack, lab):
    lab.policy()
    slack.say("UMEMBER", AT + play(call("bank__pay", amount=5), "Paid"))
    card = dict(slack.nth(1))

    slack.press("USTRANGER", card, "Approve")
    slack.press("UMEMBER", card, "Approve")
    slack.whispered("An operator must decide")
    assert lab.bank.ran == []
    slack.press("UOPERATOR", card, "Approve")
    slack.press("UOPERATOR", card, "Approve")

    assert slack.nth(2)["text"] == "Paid"
    assert lab.bank.ran == [("pay", 5)]
    slack.whispered("already approved by operator")
    assert buttons(slack.nth(1)) == {}


def test_operators_get_cards_in_their_channel_but_no_private_question(slack, lab, admin, member):
    ok(admin.api.patch("bridges/slack/", json={"channel": "COPS"}))
    lab.policy()
    lab.chat(member).say(play(call("system__ask_user", question="Private?")))
    lab.chat(member).say(play(call("bank__pay", amount=5, to="x" * 20_000)))

    assert (slack.nth(1)["channel"], Delivery.objects.count()) == ("COPS", 1)
    assert list(buttons(slack.nth(1))) == ["Reject"]


def test_a_question_is_answered_by_its_button(slack):
    ask = call("system__ask_user", question="Which, @channel <!here>?", choices=["Red", "B" * 100])
    slack.say("UMEMBER", AT + play(ask, {"echo": True}).replace("<", "&lt;").replace(">", "&gt;"))
    card = slack.nth(1)
    assert mentions_in(card) == []

    slack.press("UMEMBER", card, list(buttons(card))[1])

    assert slack.nth(2)["text"] == "B" * 100


def test_a_long_answer_comes_whole_and_in_order_within_the_rate_limit_and_mentions_nobody(slack, lab):
    words = ["<!channel>", "@everyone", "<@UMEMBER>", *(f"{number:03}{'w' * 60}" for number in range(100))]
    lab.model.will(Reply(" ".join(words)))
    slack.seconds_between_posts = 1

    slack.say("UMEMBER", AT + "Talk")

    slack.nth(2)
    assert "".join(message["text"] for message in slack.messages).split()[3:] == words[3:]
    assert [name for message in slack.messages for name in mentions_in(message)] == []
    assert slack.throttled <= 1


def test_a_bad_token_is_shown_and_not_retried(slack, admin):
    ok(admin.api.patch("bridges/slack/", json={"token": "xoxb-revoked"}))

    assert admin.api.post("bridges/slack/test/").status_code == 202

    assert "Check the bot token" in eventually(Delivery.objects.filter(status="failed").first).error
    for path in ["/bridges/slack/", "/bridges/slack/edit/", "/admin/bridges/bridge/slack/change/", "/api/v1/bridges/"]:
        page = admin.browser.get(path)
        assert (page.status_code, "xoxb-revoked" in page.text, SECRET in page.text) == (200, False, False), path


def test_files_are_attached_once_and_a_bad_one_is_named(slack, lab):
    with Listener() as elsewhere:
        files = [slack.share("locked.pdf", locked_pdf()), slack.share("terms.pdf", pdf("Thirty days"))]
        files.append({"name": "drive.txt", "url_private": elsewhere.url})
        slack.say("UMEMBER", AT + "Read these", files=files, subtype="file_share", retries=1)

        assert slack.nth(1)["text"] == "ok"
        assert slack.whispered("locked.pdf has a password") and slack.whispered("drive.txt is not stored in")
    assert elsewhere.requests == []
    (request,) = lab.model.requests
    assert request["messages"][-1]["content"] == '<file name="terms.pdf">\nThirty days\n</file>\n\nRead these'
