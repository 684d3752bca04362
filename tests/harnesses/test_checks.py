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
