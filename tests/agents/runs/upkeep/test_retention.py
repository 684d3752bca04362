from datetime import timedelta

from django.db.models import F

from agents.runs.models import Run, Transcript
from agents.runs.upkeep import retention
from tests.support.lab import settled, start_session
from tests.support.model_server import call, play


def age(days):
    Run.objects.update(queued_at=F("queued_at") - timedelta(days), ended_at=F("ended_at") - timedelta(days))


def test_nothing_is_pruned_by_default(lab, member):
    chat = lab.chat(member)
    runs = {chat.say("One")["id"], chat.say("Two")["id"]}
    age(10_000)
    retention.prune()
    assert set(Run.objects.values_list("id", flat=True)) == runs


def test_a_chat_loses_its_old_runs_and_keeps_its_messages(lab, member, settings):
    lab.agent("clerk")
    chat = lab.chat(member, tools=["system__invoke_agent"])
    old = chat.say(play(call("system__invoke_agent", agent_id="clerk", prompt="Count."), "Counted."))
    newest = chat.say("Two")
    before = chat.messages()
    age(31)
    settings.PRIMER_RETENTION_DAYS = 30
    retention.prune()

    assert member.api.get(f"runs/{old['id']}/").status_code == 404
    assert list(Run.objects.values_list("id", flat=True)) == [newest["id"]]
    assert list(Transcript.objects.values_list("id", flat=True)) == [chat.id]
    assert chat.messages() == before
    assert "Counted." in member.browser.get(f"/chats/{chat.id}/").text
    assert chat.say("Three")["status"] == "completed"


def test_old_ended_sessions_go_and_parked_or_recent_ones_stay(lab, member, settings):
    lab.agent()
    lab.policy("pay")
    ended = start_session(member, agent="helper", input="Hello")
    parked = start_session(member, agent="helper", input=play(call("bank__pay", amount=1)))
    assert [settled(member, each.first_run)["status"] for each in (ended, parked)] == ["completed", "parked"]
    age(31)
    recent = start_session(member, agent="helper", input="Hello")
    settled(member, recent.first_run)
    settings.PRIMER_RETENTION_DAYS = 30
    retention.prune()

    assert [member.api.get(each.path).status_code for each in (ended, parked, recent)] == [404, 200, 200]
