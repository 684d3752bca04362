from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from sessions.models import Session
from sessions.triggers.firing import fire_due
from sessions.triggers.models import Trigger
from tests.support import graphs
from tests.support.lab import decide, ok, open_items, settled
from tests.support.model_server import call, play
from tests.support.waiting import eventually


def come_due(ago=timedelta(seconds=1)):
    Trigger.objects.update(next_at=timezone.now() - ago)
    fire_due()
    eventually(lambda: not Trigger.objects.filter(next_at__lte=timezone.now()).exists())


def history(person):
    return ok(person.api.get("triggers/t/firings/"))["results"]


def sessions(person):
    return ok(person.api.get("sessions/", params={"trigger": "t"}))["results"]


def test_a_single_time_fires_once_by_itself_also_when_it_is_saved_again(add_trigger, operator):
    at = (timezone.now() + timedelta(seconds=0.3)).replace(microsecond=500_000)
    add_trigger("once", at=at.isoformat(), input="It is {{ time.getFullYear() }}")

    (session,) = eventually(lambda: sessions(operator))
    saved = ok(operator.api.patch("triggers/t/", json={"description": "Done"}))

    assert session["input"] == f"It is {at.year}"
    assert settled(operator, session["run"])["status"] == "completed"
    assert saved["next_at"] is None


def test_many_sweeps_at_once_fire_once(add_trigger, operator):
    add_trigger(allow_overlap=True)
    Trigger.objects.update(next_at=timezone.now())

    with ThreadPoolExecutor(6) as threads:
        list(threads.map(lambda _: (fire_due(), connection.close()), range(6)))

    eventually(lambda: sessions(operator))
    assert [firing["status"] for firing in history(operator)] == ["started"]
    assert Session.objects.count() == 1


def test_missed_firings_become_one(add_trigger, operator):
    add_trigger(cron="0 3 * * *", allow_overlap=True)

    come_due(ago=timedelta(days=9))

    (firing,) = history(operator)
    assert "all the times missed" in firing["detail"]
    assert Trigger.objects.get().next_at > timezone.now()


@pytest.mark.parametrize(("allow_overlap", "second"), [(False, "skipped"), (True, "started")])
def test_a_schedule_skips_while_its_session_runs_unless_told_otherwise(add_trigger, operator, allow_overlap, second):
    add_trigger(allow_overlap=allow_overlap, input=play(call("bank__hold", tag="a")).replace("}}", "} }"))

    come_due()
    come_due()

    assert [firing["status"] for firing in history(operator)] == [second, "started"]


def test_it_runs_as_whoever_took_it_over_and_stops_with_them(add_trigger, operator, admin):
    add_trigger()
    assert ok(admin.api.patch("triggers/t/", json={"input": "Again"}))["run_as"] == "operator"
    ok(admin.api.patch("triggers/t/", json={"run_as": "admin"}))
    session = ok(admin.api.post("triggers/t/fire/"), 202)["session"]
    assert Session.objects.get(pk=session).owner == admin.user

    admin.user.is_active = False
    admin.user.save()
    come_due()

    assert Session.objects.count() == 1
    assert history(operator)[0]["status"] in ("skipped", "failed")


def test_nobody_borrows_a_higher_role_through_a_trigger(add_trigger, lab, operator, admin):
    lab.agent("boss", min_role="admin")
    fields = {"id": "t", "kind": "schedule", "cron": "@daily", "agent": "boss", "input": "Go"}

    assert operator.api.post("triggers/", json=fields).status_code == 400
    admin.create("triggers/", **fields)
    assert operator.api.post("triggers/t/fire/").status_code == 403


def test_a_graph_gets_json(add_trigger, lab, operator):
    operator.create("graphs/", **graphs.graph([graphs.pay("a", "{{ input.amount }}")]))
    add_trigger("webhook", agent=None, graph="flow", input={"amount": "{{ body.total }}"})

    ok(operator.api.post("triggers/t/fire/", json={"body": {"total": 7}}), 202)

    assert settled(operator, sessions(operator)[0]["run"])["status"] == "completed"
    assert lab.bank.ran == [("pay", 7)]
    assert "the trigger t" in operator.api.delete("graphs/flow/").text


def test_one_that_keeps_failing_shows_on_the_home_page_until_it_works(add_trigger, operator):
    add_trigger("webhook", input="{{ body.text }}")

    def fire(text):
        session = ok(operator.api.post("triggers/t/fire/", json={"body": {"text": text}}), 202)["session"]
        settled(operator, Session.objects.get(pk=session).run_id)
        return "Failing triggers" in operator.browser.get("/").text

    assert [fire(play({"status": 401, "text": "Bad key"})) for _ in range(3)] == [False, False, True]
    assert not fire("Hello")


@pytest.mark.parametrize(
    ("fields", "attr", "words"),
    [
        ({"cron": "61 * * * *"}, "cron", "not a cron expression"),
        ({"cron": "* * * * * *"}, "cron", "five fields"),
        ({"cron": "0 0 31 2 *"}, "cron", "cron"),
        ({"timezone": "berlin"}, "timezone", "Europe/Berlin"),
        ({"input": "{{ nope }}"}, "input", "Unknown variable"),
        ({"agent": None}, "agent", "an agent or a graph"),
        ({"kind": "webhook", "cron": ""}, "secret", "needs this"),
    ],
)
def test_a_bad_trigger_is_refused_on_saving(lab, operator, fields, attr, words):
    lab.agent()
    good = {"kind": "schedule", "cron": "0 9 * * *", "agent": "helper", "input": "Go"}

    (error,) = ok(operator.api.post("triggers/", json=good | fields), 400)["errors"]

    assert (error["attr"], words in error["detail"]) == (attr, True), error


def test_members_have_no_access(add_trigger, member):
    add_trigger()

    assert member.api.get("triggers/").status_code == member.browser.get("/triggers/t/").status_code == 403


def test_a_trigger_that_is_gone_offers_no_form_to_fire_it(operator):
    assert operator.browser.get("/triggers/gone/fire/").status_code == 404


def test_a_new_trigger_inherits_nothing_from_a_deleted_one_with_its_id(add_trigger, lab, operator):
    lab.policy()
    add_trigger(input=play(call("bank__pay", amount=1), {"status": 401}))
    come_due()
    old = settled(operator, sessions(operator)[0]["run"])
    operator.api.delete("triggers/t/")
    add_trigger()

    come_due()
    settled(operator, sessions(operator)[0]["run"])
    ok(decide(operator, open_items(operator, old["id"])[0]))

    assert settled(operator, old["id"])["status"] == "failed"
    assert [firing["status"] for firing in history(operator)] == ["started"]
    assert ok(operator.api.get("triggers/t/"))["failures"] == 0
