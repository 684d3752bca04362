from datetime import timedelta

from django.utils import timezone

from chats.bridges.models import Delivery, HeldMail, SlackLink
from tests.chats.bridges.test_notifications import give_addresses, mailbox  # noqa: F401
from tests.support.lab import decide, ok, settled
from tests.support.slack import SECRET, TEAM, TOKEN, Slack
from tests.support.waiting import eventually


def mail_about(mailbox, address, words):  # noqa: F811
    return eventually(lambda: [mail for to, mail in mailbox.mails if to == [address] and words in mail["Subject"]])[0]


def test_mail_goes_to_the_approvers_then_as_a_digest_and_the_requester_hears_the_reason(team, mailbox, admin, operator):  # noqa: F811
    give_addresses(admin, admin, operator, team.member, team.fay)
    ok(admin.api.patch("bridges/mail/", json={"recipients": ["ops@example.com"]}))
    first, second, third, fourth = (team.ask(600 + each) for each in range(4))
    assert "It waits for one of finance" in mailbox.to("fay@example.com").get_content()
    assert list(Delivery.objects.values_list("to", flat=True)) == ["fay@example.com"]

    ok(decide(team.finn, second, "reject", reason="No invoice"))
    assert "Rejected by finn. No invoice" in mail_about(mailbox, "member@example.com", "rejected").get_content()
    HeldMail.objects.update(due_at=timezone.now())
    digest = mail_about(mailbox, "fay@example.com", "2 items waiting").get_content()
    assert [item["id"] in digest for item in (first, second, third, fourth)] == [False, False, True, True]


def test_those_who_have_not_decided_are_reminded_before_the_timeout(team, mailbox, admin):  # noqa: F811
    give_addresses(admin, team.fay, team.finn)
    team.change_policy(timeout_seconds=4000)
    item = team.ask(6000)
    ok(decide(team.fay, item))
    assert {(each.due_at - timezone.now()) // timedelta(seconds=100) for each in HeldMail.objects.all()} == {29}

    HeldMail.objects.update(due_at=timezone.now())
    assert item["id"] in mail_about(mailbox, "finn@example.com", "Reminder").get_content()
    eventually(lambda: not HeldMail.objects.exists())
    assert Delivery.objects.filter(event="inbox.reminder").count() == 1


def test_slack_asks_each_approver_in_private_and_counts_them_as_the_console_does(team, admin, operator, nobody):
    team.lab.agent()
    for person in (team.fay, team.finn, team.member, operator):
        SlackLink.objects.create(user=person.user, team=TEAM, slack_user=f"U{person.user.username.upper()}")
    with Slack(nobody) as slack:
        fields = {"token": TOKEN, "secret": SECRET, "url": f"{slack.url}api/", "channel": "COPS"}
        admin.create("bridges/", id="slack", kind="slack", agent="helper", **fields)
        item, card = team.ask(6000), slack.nth(2)
        assert {message["channel"] for message in slack.messages} == {"DFAY", "DFINN"}

        for user, words in (("UMEMBER", "someone else must decide"), ("UOPERATOR", "not yours")):
            slack.press(user, card, "Approve")
            slack.whispered(words)
        slack.press("UFAY", card, "Approve")
        eventually(lambda: "Agreed so far: fay" in str(card))
        slack.press("UFAY", card, "Approve")
        slack.whispered("already approved")
        slack.press("UFINN", card, "Approve")

        assert settled(team.member, item["run"])["output"] == "paid 6000"
        eventually(lambda: all("Approved by fay and finn" in str(message) for message in slack.messages))
