import pytest

from tests.support.harnesses import MODEL
from tests.support.lab import ok, settled
from tests.support.model_server import Reply, call

CHECK = """agent: clerk
messages: [{role: user, content: Pay 5}]
recording: [{tool: bank__pay, arguments: {amount: 5}, result: paid}]
must_call: [bank__pay]
"""


def test_a_harness_carries_checks_which_run_are_exported_and_go_with_it(lab, admin, pack, install):
    pack.write({"checks/pays.yaml": CHECK})
    harness = ok(install(), 201)["id"]
    lab.model.will(Reply(**call("bank__pay", amount=5)), "Paid.")
    (replay,) = admin.create("replays/of-checks/", agent="clerk")
    settled(admin, replay["run"]["id"])
    assert ok(admin.api.get(f"replays/{replay['id']}/"))["verdict"]["status"] == "passed"
    assert lab.bank.ran == []

    assert admin.api.patch("checks/pays/", json={"must_call": []}).status_code == 409
    assert "/checks/pays/edit/" in admin.browser.get(f"/harnesses/{harness}/").text
    assert "Pay 5" in ok(admin.api.post("harnesses/_export/", json={"agents": ["clerk"]}))["files"]["checks/pays.yaml"]
    assert admin.api.delete(f"harnesses/{harness}/").status_code == 204
    assert ok(admin.api.get("checks/"))["results"] == []


def test_a_fault_in_a_check_names_its_file_and_line(pack, install):
    pack.write({"checks/pays.yaml": CHECK + "conditions: [answer == 1]\n"})
    assert "checks/pays.yaml:5" in ok(install(), 400)["errors"][0]["detail"]


OWN_CHECK = {"id": "mine", "agent": "clerk", "messages": [{"role": "user", "content": "Hi"}]}


@pytest.mark.parametrize(
    ("path", "fields"),
    [("checks/", OWN_CHECK), ("budgets/", {"id": "mine", "scope": "tree", "agent": "clerk", "max_tokens": 9})],
)
def test_a_harness_never_deletes_what_people_added_to_its_agent(admin, pack, install, path, fields):
    ok(install(), 201)
    admin.create(path, **fields)
    pack.write(
        {"agents/clerk.yaml": None, "graphs/flow.yaml": None, "triggers/hook.yaml": None, "agents/teller.yaml": MODEL}
    )

    for refused in (admin.api.delete("harnesses/pack/"), admin.api.post("harnesses/pack/sync/", json={})):
        assert refused.is_client_error and f"the {path[:-2]} mine" in refused.text
    assert admin.api.get(f"{path}mine/").status_code == 200


def test_a_checks_results_stay_until_what_it_tests_changes(lab, admin, pack, install):
    pack.write({"checks/pays.yaml": CHECK})
    ok(install(), 201)
    settled(admin, admin.create("replays/of-checks/", agent="clerk")[0]["run"]["id"])

    def is_run_after(files):
        pack.write(files)
        ok(admin.api.post("harnesses/pack/sync/", json={}))
        return "Not run yet" not in admin.browser.get("/agents/clerk/checks/").text

    assert is_run_after({"agents/teller.yaml": MODEL})
    assert is_run_after({"checks/pays.yaml": CHECK + "description: It pays\n"})
    assert not is_run_after({"checks/pays.yaml": CHECK + "must_not_call: [bank__hold]\n"})
