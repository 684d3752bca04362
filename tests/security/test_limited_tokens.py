from copy import copy
from datetime import timedelta

import pytest
from django.utils import timezone

from primer_site.core.models import ApiToken
from tests.security.routes import stated_routes
from tests.support.full_install import PRIVATE
from tests.support.lab import call_statuses, decide, ok, open_items
from tests.support.model_server import call, play


def limited(person, *agents):
    program = copy(person)
    program.token = person.create("tokens/", name="program", agents=agents)["token"]
    vars(program).pop("api", None)
    return program


@pytest.mark.timeout(600)
def test_it_reads_nothing_that_it_did_not_start_and_has_a_members_rights(full, member, admin):
    members, admins = limited(member, "helper"), limited(admin, "helper")
    for route in stated_routes(full.ids):
        if route.read not in ("-", "anyone") and not (route.is_page or route.is_socket):
            response = members.api.get(member.server + route.address)
            assert PRIVATE not in response.text and (route.read == "member" or response.is_client_error), route.address
            assert route.read == "member" or admins.api.get(admin.server + route.address).is_client_error, route.address
    assert all(
        ok(members.api.get(path))["results"] == [] for path in ("chats/", "sessions/", "runs/", "inbox/", "calls/")
    )
    assert admins.api.post("tokens/", json={"name": "wider"}).status_code == 403


def test_its_list_covers_subagents_and_hand_offs(lab, admin):
    lab.agent("other")
    lab.agent(tools=["system__invoke_agent", "system__switch_to_agent"])
    program = limited(admin, "helper")
    steps = [call(f"system__{tool}", agent_id="other", prompt="Hi") for tool in ("invoke_agent", "switch_to_agent")]
    assert call_statuses(lab.chat(program).say(play(*steps))) == ["failed", "failed"]
    assert program.api.post("chats/", json={"agent": "other"}).status_code == 400
    assert [agent["id"] for agent in ok(program.api.get("agents/"))["results"]] == ["helper"]


@pytest.mark.parametrize(("approvers", "status"), [("operators", 403), ("owner", 200)])
def test_it_approves_only_where_the_policy_lets_the_owner(lab, admin, approvers, status):
    lab.agent()
    lab.policy(approvers=approvers)
    program = limited(admin, "helper")
    (item,) = open_items(program, lab.chat(program).say(play(call("bank__pay", amount=1)))["id"])
    assert decide(program, item).status_code == status


def test_a_token_expires_and_says_so(member, nobody):
    assert member.api.post("tokens/", json={"name": "old", "expires_at": "2020-01-01T00:00:00Z"}).status_code == 400
    made = member.create("tokens/", name="short", expires_at=(timezone.now() + timedelta(days=1)).isoformat())
    headers = {"Authorization": f"Bearer {made['token']}"}
    assert nobody.get("/api/v1/me/", headers=headers).status_code == 200
    ApiToken.objects.filter(name="short").update(expires_at=timezone.now())
    assert "expired" in ok(nobody.get("/api/v1/me/", headers=headers), 401)["errors"][0]["detail"]
