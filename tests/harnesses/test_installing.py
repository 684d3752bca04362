import json
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from agents.models import Agent
from primer_site.core.models import AuditEntry
from primer_site.harnesses.kinds import KINDS
from primer_site.harnesses.models import Harness
from sessions.triggers.models import Trigger
from tests.harnesses.conftest import PACK
from tests.support.harnesses import MODEL
from tests.support.hooks import deliver
from tests.support.lab import ok
from tests.support.mcp import OddServer


def installed():
    return sorted(row.id for kind in KINDS for row in kind.rows.filter(managed_by="pack"))


def actions(plan):
    return {change["id"]: change["action"] for change in plan["changes"]}


def sync(admin, **fields):
    return admin.api.post("harnesses/pack/sync/", json=fields)


def test_a_folder_installs_with_its_parameters_filled_in(install, admin, nobody):
    harness = ok(install(), 201)

    assert (harness["id"], harness["parameters"]) == ("pack", {"provider": "lab", "model": "fake"})
    assert installed() == ["clerk", "flow", "hook", "payments"]
    assert Trigger.objects.get().run_as == admin.user
    assert deliver(nobody, "hook", {}, "hush-hush").status_code == 202
    assert ok(install(), 400)["errors"][0]["attr"] == "id"


def test_a_secret_is_never_shown(install, admin):
    texts = [install(preview=True).text, install().text, sync(admin, parameters={"token": "hush-hush-2"}).text]
    texts += [admin.browser.get(path).text for path in ("/harnesses/pack/", "/admin/harnesses/harness/pack/change/")]

    assert "hush" not in "".join(texts) + repr(list(AuditEntry.objects.values()))
    assert Trigger.objects.get().secret == "hush-hush-2"


def test_missing_and_unknown_parameters_are_named(install, lab):
    assert [error["attr"] for error in ok(install(parameters={}), 400)["errors"]] == ["parameters.token"]
    lab.add_provider("other", 8192)

    errors = ok(install(parameters={"tokn": "x"}), 400)["errors"]

    assert [error["attr"] for error in errors] == ["parameters.provider", "parameters.model", "parameters.tokn"]
    assert errors[0]["detail"] == "Choose from lab, other."


def test_a_git_url_is_read_at_its_ref(install, pack, admin):
    first = pack.commit()
    pack.git("tag", "v1")
    pack.write({"agents/new.yaml": MODEL}).commit()

    assert ok(install(source=pack.url, ref="nope"), 400)["errors"][0]["attr"] == "ref"
    assert ok(install(source=pack.url, ref="v1"), 201)["revision"] == first
    assert "new" not in installed()
    assert actions(ok(sync(admin, ref="main")))["new"] == "create"


def test_a_commit_may_be_named_by_the_start_of_its_hash(install, pack):
    first = pack.commit()
    pack.write({"agents/new.yaml": MODEL}).commit()

    assert ok(install(source=pack.url, ref="0000000"), 400)["errors"][0]["attr"] == "ref"
    assert ok(install(source=pack.url, ref=first[:7]), 201)["revision"] == first


def test_a_repository_may_be_served_as_plain_files(install, pack):
    commit = pack.commit()
    pack.git("update-server-info")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=pack.path)) as files:
        threading.Thread(target=files.serve_forever, args=[0.01], daemon=True).start()
        response = install(source=f"http://127.0.0.1:{files.server_port}/.git")
        files.shutdown()

    assert ok(response, 201)["revision"] == commit


def test_a_parameter_may_be_a_bare_name_or_switch_a_trigger(install, pack, admin):
    manifest = PACK["harness.yaml"] + "  team:\n  live: {default: true}\n"
    pack.write(
        {"harness.yaml": manifest, "triggers/hook.yaml": PACK["triggers/hook.yaml"] + "enabled: ${{ params.live }}"}
    )

    ok(install(parameters={"token": "hush", "team": "red"}), 201)
    assert Trigger.objects.get().enabled
    ok(sync(admin, parameters={"live": "false"}))
    assert not Trigger.objects.get().enabled


def test_a_preview_shows_the_command_and_runs_nothing(install, pack, tmp_path):
    server = OddServer(tmp_path)
    pack.write({"toolsets/odd.yaml": json.dumps(server.toolset), "agents/user.yaml": MODEL + "tools: [odd__plain]"})

    plan = ok(install(preview=True))

    assert plan["connections"][0]["command"].endswith(f"odd.py {tmp_path}")
    assert set(actions(plan).values()) == {"create"}
    assert (server.entries(), installed(), Harness.objects.count()) == ([], [], 0)
    ok(install(digest=plan["digest"]), 201)
    assert Agent.objects.get(id="user").tools == ["odd__plain"]


def test_what_changed_after_the_preview_is_not_applied(install, pack):
    plan = ok(install(preview=True))
    pack.write({"toolsets/late.yaml": "kind: mcp_stdio\ncommand: unseen"})

    assert install(digest=plan["digest"]).status_code == 409
    assert installed() == []


def test_a_tool_whose_server_does_not_start_undoes_the_whole_install(install, pack):
    pack.write({"toolsets/gone.yaml": "kind: mcp_stdio\ncommand: no-such-program"})
    pack.write({"agents/user.yaml": MODEL + "tools: [gone__ping]"})

    (error,) = ok(install(), 400)["errors"]

    assert error["detail"].startswith("agents/user.yaml:3: tools: No toolset lists gone__ping. The toolset gone cannot")
    assert (installed(), Harness.objects.count()) == ([], 0)


def test_a_sync_creates_updates_and_deletes_or_does_nothing(install, pack, admin):
    install()
    pack.write({"agents/clerk.yaml": MODEL + "temperature: 0", "triggers/hook.yaml": "kind: never"})
    assert sync(admin).status_code == 400
    assert Agent.objects.get().version == 1

    pack.write({"triggers/hook.yaml": None, "policies/payments.yaml": None})
    pack.write({"policies/renamed.yaml": "toolset: bank\ntool: pay\notherwise: block"})
    plan = ok(sync(admin))

    assert actions(plan) == dict(hook="delete", payments="delete", renamed="create", clerk="update", flow="keep")  # noqa: C408
    assert (Agent.objects.get().temperature, Agent.objects.get().tools) == (0, [])
    assert set(actions(ok(sync(admin))).values()) == {"keep"}


def test_it_takes_over_nothing(install, lab):
    lab.agent("clerk", description="Mine")

    assert "The agent clerk exists already" in install().text
    assert (Agent.objects.get().description, installed()) == ("Mine", [])


def test_nothing_goes_while_something_outside_depends_on_it(install, pack, admin):
    install()
    admin.create("triggers/", id="mine", kind="schedule", cron="@yearly", agent="clerk", input="Go")
    pack.write({"agents/clerk.yaml": None, "graphs/flow.yaml": None, "triggers/hook.yaml": None})

    assert "the trigger mine" in ok(sync(admin), 400)["errors"][0]["detail"]
    assert "the trigger mine" in ok(admin.api.delete("harnesses/pack/"), 409)["errors"][0]["detail"]
    assert len(installed()) == 4

    admin.api.delete("triggers/mine/")
    assert admin.api.delete("harnesses/pack/").status_code == 204
    assert installed() == []


def test_graphs_may_call_each_other(install, pack, admin):
    for name, other in ["ab", "ba"]:
        pack.write({f"graphs/{name}.yaml": f"start: n\nnodes: [{{id: n, kind: graph, graph: {other}}}]\noutput: x"})

    ok(install(), 201)

    assert admin.api.delete("harnesses/pack/").status_code == 204


def test_only_admins_install(operator, pack):
    assert operator.api.post("harnesses/", json={"source": pack.source}).status_code == 403
    assert operator.browser.post("/harnesses/_install/", data={"source": pack.source}).status_code == 403


def test_a_sync_brings_back_a_trigger_that_a_password_reset_switched_off(install, admin, make_person):
    ok(install(), 201)
    other = make_person("other", "admin")
    ok(other.api.patch(f"users/{admin.user.pk}/", json={"password": "a longer and newer one"}))
    assert not Trigger.objects.get().enabled

    ok(sync(other))
    assert Trigger.objects.values_list("enabled", "off_because").get() == (True, "")
