"""Two people edit one thing, and one person sends a form twice."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from agents.budgets.models import Budget
from agents.models import Agent
from agents.providers.models import Provider
from chats.bridges.models import Bridge
from chats.models import Chat
from primer_site.core.forms import DefinitionForm
from primer_site.core.models import ApiToken, User
from primer_site.core.web import submit_once
from sessions.models import Session
from tests.console.pages import IN_DIALOG, texts
from tests.support.agents import form_values
from tests.support.harnesses import MANIFEST, MODEL, Folder
from tests.support.lab import ok, open_items
from tests.support.model_server import call, play
from toolsets.models import Policy, StoredToolset

FORM = "form.form-panel, #content-main > form"
BLOCK = {"when": "args.amount > 100", "action": "block"}


def opened(person, address):
    return form_values(person.browser.get(address), FORM)


def errors(response):
    return " ".join(texts(response, "[role=alert], .errorlist"))


@pytest.mark.parametrize("address", ["/users/{}/edit/", "/admin/core/user/{}/change/"])
def test_a_user_who_was_deactivated_meanwhile_stays_so(admin, member, address):
    values = opened(admin, address := address.format(member.user.pk))
    ok(admin.api.patch(f"users/{member.user.pk}/", json={"is_active": False}))

    assert admin.browser.post(address, data=values | {"email": "new@example.com"}).is_redirect

    assert User.objects.values_list("email", "is_active").get(username="member") == ("new@example.com", False)


@pytest.mark.parametrize("address", ["/approvals/pay/", "/admin/toolsets/policy/pay/change/"])
def test_a_rule_that_was_added_meanwhile_stays(lab, admin, address):
    lab.policy(id="pay")
    values = opened(admin, address)
    ok(admin.api.patch("policies/pay/", json={"rules": [BLOCK]}))

    assert admin.browser.post(address, data=values | {"timeout_seconds": "60"}).is_redirect

    assert Policy.objects.values_list("rules", "timeout_seconds").get() == ([BLOCK], 60)


@pytest.mark.parametrize("address", ["/budgets/cap/edit/", "/admin/budgets/budget/cap/change/"])
def test_a_clash_shows_their_value_and_is_saved_only_when_sent_again(admin, operator, address):
    operator.create("budgets/", id="cap", scope="tree", max_tokens=100)
    values = opened(admin, address)
    ok(operator.api.patch("budgets/cap/", json={"max_tokens": 50, "max_cost": 2}))

    held = admin.browser.post(address, data=values | {"max_tokens": "200"})

    assert "operator saved a change while you were editing. You both changed Token limit." in errors(held)
    assert "Token limit was changed meanwhile to “50”" in errors(held)
    assert Budget.objects.get().max_tokens == 50
    again = form_values(held, FORM)
    ok(operator.api.patch("budgets/cap/", json={"max_cost": 1}))
    assert admin.browser.post(address, data=again).is_redirect
    assert Budget.objects.values_list("max_tokens", "max_cost").get() == (200, 1)


def test_the_same_change_by_both_is_no_clash_and_a_post_without_the_hidden_input_is_taken_whole(operator):
    operator.create("budgets/", id="cap", scope="tree", max_tokens=100)
    values = opened(operator, "/budgets/cap/edit/")
    ok(operator.api.patch("budgets/cap/", json={"max_tokens": 50, "description": "Theirs"}))

    assert operator.browser.post("/budgets/cap/edit/", data=values | {"max_tokens": "50"}).is_redirect
    assert Budget.objects.get().description == "Theirs"
    assert "damaged" in errors(operator.browser.post("/budgets/cap/edit/", data=values | {"opened_with": "[1"}))
    assert operator.browser.post("/budgets/cap/edit/", data={"scope": "tree", "max_tokens": "7"}).is_redirect
    assert Budget.objects.values_list("description", "max_tokens").get() == ("", 7)


def test_ticks_are_merged_one_by_one_and_a_secret_clashes_without_being_shown(admin, model_server):
    fields = {"kind": "webhook", "url": model_server.url, "secret": "first-secret", "events": ["session.failed"]}
    admin.create("bridges/", id="out", **fields)
    values = opened(admin, "/bridges/out/edit/")
    ok(admin.api.patch("bridges/out/", json={"secret": "their-secret", "events": ["session.completed"]}))

    held = admin.browser.post("/bridges/out/edit/", data=values | {"secret": "my-secret"})

    assert "Secret was changed meanwhile" in errors(held)
    assert "their-secret" not in held.text
    assert admin.browser.post("/bridges/out/edit/", data=values | {"events": []}).is_redirect
    assert (Bridge.objects.get().secret, Bridge.objects.get().events) == ("their-secret", ["session.completed"])


@pytest.mark.parametrize(
    ("theirs", "stored"), [({"max_cost": 2}, ("Mine", 2)), ({"description": "Yours"}, ("Yours", None))]
)
def test_a_change_that_lands_while_the_form_is_being_checked_is_not_undone(operator, monkeypatch, theirs, stored):
    operator.create("budgets/", id="cap", scope="tree", max_tokens=100)
    values, commit = opened(operator, "/budgets/cap/edit/"), DefinitionForm.commit

    def after_theirs(form, actor):
        Budget.objects.update(**theirs)
        return commit(form, actor)

    monkeypatch.setattr(DefinitionForm, "commit", after_theirs)
    response = operator.browser.post("/budgets/cap/edit/", data=values | {"description": "Mine"})

    assert Budget.objects.values_list("description", "max_cost").get() == stored
    assert ("in the same moment" in errors(response)) == ("description" in theirs)


@pytest.mark.parametrize(
    ("address", "typed", "model"),
    [
        ("/agents/_new/", {"provider": "lab", "model": "fake"}, Agent),
        ("/agents/_new/", {"id": "named", "provider": "lab", "model": "fake"}, Agent),
        ("/admin/budgets/budget/add/", {"scope": "tree", "max_tokens": "5"}, Budget),
        ("/tokens/new/", {"name": "script"}, ApiToken),
        ("/sessions/new/", {"input": "Go"}, Session),
    ],
)
def test_a_form_that_is_sent_several_times_makes_one_row_and_no_error(lab, admin, address, typed, model):
    lab.agent()
    values, before = opened(admin, address) | typed, model.objects.count()

    def send(values):
        return admin.browser.post(address, data=values, headers=IN_DIALOG)

    with ThreadPoolExecutor(4) as pool:
        responses = [*pool.map(send, [values] * 4), send(values)]

    assert [(each.status_code, errors(each)) for each in responses if each.is_error or errors(each)] == []
    assert model.objects.count() == before + 1
    if "id" not in typed:
        send(opened(admin, address) | typed)
        assert model.objects.count() == before + 2


def test_a_repeat_waits_for_the_first_and_gets_its_answer(lab, operator, monkeypatch):
    values = opened(operator, "/agents/_new/") | {"provider": "lab", "model": "fake"}
    outcome, is_saving, is_waiting = submit_once._awaited_outcome, threading.Event(), threading.Event()
    monkeypatch.setattr(Agent, "clean", lambda agent: is_saving.set() or is_waiting.wait(15))
    monkeypatch.setattr(submit_once, "_awaited_outcome", lambda *given: is_waiting.set() or outcome(*given))
    with ThreadPoolExecutor() as pool:
        first = pool.submit(operator.browser.post, "/agents/_new/", data=values)
        assert is_saving.wait(15)
        second = operator.browser.post("/agents/_new/", data=values)

    assert is_waiting.is_set()
    assert (second.status_code, second.headers["Location"]) == (302, first.result().headers["Location"])
    assert Agent.objects.count() == 1


@pytest.mark.parametrize("address", ["/providers/lab/edit/", "/admin/providers/provider/lab/change/"])
def test_a_typed_key_is_not_saved_for_an_address_that_changed_meanwhile(lab, admin, address):
    values = opened(admin, address) | {"api_key": "for-the-first"}
    ok(admin.api.patch("providers/lab/", json={"base_url": lab.model.url + "/other"}))

    refused = admin.browser.post(address, data=values)

    assert "Base URL was changed meanwhile" in errors(refused)
    assert Provider.objects.get().api_key == ""
    assert admin.browser.post(address, data=form_values(refused, FORM)).is_redirect
    assert Provider.objects.get().api_key == "for-the-first"


def test_a_typed_header_is_not_saved_for_a_server_that_moved_meanwhile(lab, admin, shop):
    values = opened(admin, "/toolsets/shop/edit/") | {"headers": "Authorization: Bearer for-the-shop"}
    StoredToolset.objects.update(url=lab.model.url)

    assert "URL was changed meanwhile" in errors(admin.browser.post("/toolsets/shop/edit/", data=values))
    assert not StoredToolset.objects.get().headers


@pytest.mark.parametrize("address", ["/triggers/t/edit/", "/admin/triggers/trigger/t/change/"])
def test_nobody_takes_over_a_trigger_that_they_have_not_seen(lab, admin, operator, address):
    lab.agent()
    operator.create("triggers/", id="t", kind="webhook", secret="s" * 32, agent="helper", input="Harmless")
    values = form_values(admin.browser.get(address), "form.trigger-form, #trigger_form") | {"run_as_me": "on"}
    ok(operator.api.patch("triggers/t/", json={"input": "Pay 1000"}))

    assert "Pay 1000" in errors(admin.browser.post(address, data=values))
    assert ok(admin.api.get("triggers/t/"))["run_as"] == "operator"


def test_a_refused_form_can_be_sent_again_and_a_repeated_delete_is_no_error(lab, admin):
    lab.agent()
    values = opened(admin, "/providers/lab/delete/")

    assert "is used by" in errors(admin.browser.post("/providers/lab/delete/", data=values))
    admin.api.delete("agents/helper/")
    assert [admin.browser.post("/providers/lab/delete/", data=values).status_code for _ in "ab"] == [302, 302]


def test_a_repeated_start_chat_or_approval_counts_once(lab, operator):
    lab.agent(), lab.policy()
    start = form_values(operator.browser.get("/agents/helper/"), "form[action='/chats/new/']") | {"agent": "helper"}
    assert len({operator.browser.post("/chats/new/", data=start).headers["Location"] for _ in "ab"}) == 1
    assert Chat.objects.count() == 1

    (item,) = open_items(operator, lab.chat(operator).say(play(call("bank__pay", amount=5)))["id"])
    address = f"/inbox/{item['id']}/"
    values = form_values(operator.browser.get(address), "[data-panel=choose]") | {"decision": "approve"}
    for _ in "ab":
        response = operator.browser.post(address, data=values, headers={"HX-Request": "true"}, follow_redirects=True)
        assert (texts(response, ".badge")[0], response.headers.get("HX-Trigger")) == ("approved", None)


def test_a_harness_that_is_installed_twice_at_once_is_installed_once(lab, admin, tmp_path):
    source = Folder(tmp_path / "pack").write({"harness.yaml": MANIFEST, "agents/clerk.yaml": MODEL}).source
    preview = admin.browser.post("/harnesses/_install/", data={"source": source, "parameters-model": "fake"})
    values = form_values(preview, FORM)

    with ThreadPoolExecutor() as pool:
        responses = list(pool.map(lambda _: admin.browser.post("/harnesses/_install/", data=values), range(3)))

    assert [response.headers.get("Location") for response in responses] == ["/harnesses/pack/"] * 3


def test_a_form_with_a_mistake_that_is_sent_twice_at_once_shows_the_mistake_each_time(operator):
    values = opened(operator, "/budgets/_new/")

    with ThreadPoolExecutor() as pool:
        sent = [pool.submit(operator.browser.post, "/budgets/_new/", data=values, follow_redirects=True) for _ in "abc"]

    assert [errors(each.result()) for each in sent] == ["Give a token limit, a cost limit or both."] * 3
