import csv
import io
import json
from datetime import timedelta

from django.utils import timezone

from agents.record import keeping
from agents.record.models import RecordedCall
from primer_site.core.api import exports
from primer_site.core.db import fast_rows
from primer_site.core.models import AuditEntry
from tests.support.lab import decide, ok, settled
from tests.support.model_server import call, play


def calls(person, **query):
    return ok(person.api.get("calls/", params=query))["results"]


def test_who_asked_and_who_agreed_outlives_the_chat_and_the_agent(team, admin, member):
    item = team.ask(6000, to="order 1042")
    ok(decide(team.fay, item))
    assert [(row["status"], row["decided_by"]) for row in calls(admin)] == [("parked", ["fay"])]
    again = ok(decide(team.finn, item, arguments={"amount": 5500, "to": "order 1042"}))
    ok(decide(team.fay, again))
    settled(member, item["run"])
    assert member.api.delete(team.chat.path).status_code == admin.api.delete("agents/helper/").status_code == 204

    (row,) = calls(admin, search="1042", user="member", tool="bank__pay", agent="helper", status="succeeded")
    assert (row["decided_by"], row["arguments"]["amount"], row["asked_arguments"]["amount"]) == (
        ["finn", "fay"],
        5500,
        6000,
    )
    assert "on an earlier card" not in (page := admin.browser.get(f"/record/{row['id']}/").text) and "finn" in page
    assert AuditEntry.objects.filter(action="delete", kind="chat", object_id=team.chat.id, actor="member").exists()


def test_it_holds_what_acts_or_was_stopped_and_not_what_only_reads(lab, member):
    lab.policy("wire", "block")
    steps = [call("system__current_time"), call("bank__pay", amount=1), call("bank__wire", amount=1), call("no__tool")]
    lab.chat(member, tools=[*lab.bank.tool_ids, "system__current_time"]).say(play(*steps))
    assert [(row["tool"], row["status"]) for row in calls(member)][::-1] == [
        ("bank__pay", "succeeded"),
        ("bank__wire", "denied"),
        ("no__tool", "denied"),
    ]


def test_others_read_their_own_calls_and_those_that_they_could_have_decided(team, operator, admin, member):
    team.ask(600)
    team.lab.policy("wire")
    team.lab.chat(member).say(play(call("bank__pay", amount=1), call("bank__wire", amount=2)))
    seen = {
        each: sorted(row["arguments"]["amount"] for row in calls(each)) for each in (member, admin, operator, team.fay)
    }
    assert list(seen.values()) == [[1, 2, 600], [1, 2, 600], [2], [600]]
    assert len(team.fay.api.get("calls/export/?as=jsonl").text.splitlines()) == 1


def test_a_call_that_cannot_be_recorded_is_not_sent(lab, member, monkeypatch):
    monkeypatch.setattr(fast_rows, "upsert", lambda *_: 1 / 0)
    assert lab.chat(member).say(play(call("bank__pay", amount=1)))["status"] == "failed"
    assert lab.bank.ran == []


def test_exports_are_whole_filtered_and_stay_text_in_a_spreadsheet(lab, admin, make_person, monkeypatch):
    monkeypatch.setattr(exports, "BATCH", 2)
    person = make_person("@sum")
    lab.chat(person).say(play({"calls": [["bank__pay", {"amount": each, "to": 'a,"\nü'}] for each in range(5)]}))
    RecordedCall.objects.update(at=timezone.now())

    rows = list(csv.DictReader(io.StringIO(admin.api.get("calls/export/?as=csv").text)))
    assert sorted(json.loads(row["arguments"])["amount"] for row in rows) == list(range(5))
    assert {(row["user"], json.loads(row["arguments"])["to"]) for row in rows} == {("'@sum", 'a,"\nü')}
    assert admin.api.get("calls/export/?as=jsonl&at__lt=2020-01-01T00:00:00Z").text == ""
    entries = admin.api.get("audit/export/?as=jsonl&kind=agent").text.splitlines()
    assert [json.loads(line)["object_id"] for line in entries] == ["helper"]
    assert admin.api.get("calls/export/?as=xls").status_code == 400


def test_the_record_has_a_retention_of_its_own_that_spares_what_still_waits(team, settings):
    team.ask(600)
    team.lab.chat(team.member).say(play(call("bank__pay", amount=1)))
    RecordedCall.objects.update(at=timezone.now() - timedelta(days=400))
    settings.PRIMER_RECORD_DAYS = 365
    keeping.prune()
    assert [row.status for row in RecordedCall.objects.all()] == ["parked"]


def test_an_admin_who_reads_a_conversation_in_django_admin_is_audited(lab, admin, member):
    chat = lab.chat(member)
    chat.say("Private")
    for path in (f"/admin/runs/transcript/{chat.id}/change/", "/admin/runs/message/?q=Private"):
        assert admin.browser.get(path).status_code == 200
    read = AuditEntry.objects.filter(action="read", actor="admin")
    assert [(each.kind, each.object_id) for each in read] == [("message", "list"), ("transcript", chat.id)]
