"""Secrets and other parameters through an export, an install and a sync."""

import json

import pytest

from agents.models import Agent
from primer_site.core.models import AuditEntry, Job
from primer_site.harnesses.models import Harness
from sessions.triggers.models import Trigger
from tests.harnesses.conftest import PACK
from tests.harnesses.test_exporting import shell
from tests.support.agents import form_values, html_of
from tests.support.harnesses import MODEL, Folder
from tests.support.lab import ok
from tests.support.mcp import OddServer
from tests.toolsets.calling import call, refusal
from toolsets.models import StoredToolset

TOKEN, SYNC = "${{ params.token }}", "harnesses/pack/sync/"


@pytest.fixture
def odd(tmp_path):
    return OddServer(tmp_path)


def toolset_file(odd, *args, **fields):
    return {"toolsets/odd.yaml": json.dumps(odd.toolset | {"args": [*odd.toolset["args"], *args]} | fields)}


def say(text):
    return call("odd__reply", result={"content": [{"type": "text", "text": text}]}).text


def previewed(admin):
    """The values of the Sync dialog, once it shows the plan."""
    path = "/harnesses/pack/sync/"
    return form_values(
        admin.browser.post(path, data=form_values(admin.browser.get(path), "form.form-panel")), "form.form-panel"
    )


def sync(admin, values):
    return admin.browser.post("/harnesses/pack/sync/", data=values)


def test_an_export_makes_each_key_a_parameter_and_installs_to_the_same_servers(lab, admin, odd, shop, tmp_path):
    args = [*odd.toolset["args"], "--api-key", "sunflower", "--token=marigold"]
    odd.register(admin, args=args, env={"REGION": "europe-west", "API_KEY": "primrose"})
    ok(admin.api.patch("toolsets/shop/", json={"url": f"{shop.url}?key=bluebell&team=a"}))
    agent, before = lab.agent(tools=["odd__plain", "shop__refund"]), [row.server for row in StoredToolset.objects.all()]

    files = ok(admin.api.post("harnesses/_export/", json={"agents": ["helper"]}))["files"]
    agent.remove(None)
    StoredToolset.objects.all().delete()
    given = {"odd_args_key": "sunflower", "odd_args_key_2": "marigold", "shop_url_key": "bluebell"}
    given |= {"odd_api_key": "primrose", "odd_region": "europe-west"}
    made = admin.create("harnesses/", source=Folder(tmp_path / "out").write(files).source, parameters=given)

    assert [value for value in given.values() if value in "".join(files.values())] == []
    assert sorted(made["secret_names"]) == sorted(given.keys() - {"odd_region"})
    after = [row.server for row in StoredToolset.objects.all()]
    assert [(each.args, each.url, each.env) for each in after] == [(each.args, each.url, each.env) for each in before]
    assert say("europe-west primrose") == "europe-west [hidden]"


def test_a_secret_parameter_is_hidden_whatever_it_looks_like(pack, install, admin, odd):
    pack.write(toolset_file(odd, "--mode", TOKEN, env={"MOOD": "${{ params.mood }}"}))
    pack.write({"harness.yaml": PACK["harness.yaml"] + "  mood: {kind: secret}\n"})
    given = {"token": "sunflower", "mood": "marigold"}

    preview = ok(install(preview=True, parameters=given))
    ok(install(parameters=given), 201)

    assert preview["connections"][0]["command"].endswith("--mode ••••••")
    assert odd.calls("start")[-1]["args"] == ["--mode", "sunflower"]
    assert say("sunflower marigold") == "[hidden] [hidden]"
    pages = ["/harnesses/pack/", "/toolsets/odd/", "/api/v1/toolsets/", "/api/v1/audit/"]
    shown = [admin.browser.get(page).raise_for_status().text for page in pages]
    assert "sunflower" not in str([shown, list(Job.objects.values_list("result"))])


def test_a_whole_url_can_be_a_secret(pack, install, admin, shop):
    pack.write({"toolsets/remote.yaml": f"kind: mcp_http\nurl: {TOKEN}\n"})
    assert shell("check", pack.source).exit_code == 0
    ok(install(parameters={"token": shop.url}), 201)
    assert ok(admin.api.get("toolsets/remote/"))["url"] == "••••••"
    assert not call("remote__order_status", order="A1").is_error


def test_a_file_cannot_hide_its_command_from_the_preview(pack, install, odd):
    pack.write(toolset_file(odd, "--token", "run this too", "${{ params.password }}"))
    pack.write({"harness.yaml": PACK["harness.yaml"] + "  password: {default: and-this}\n"})
    assert ok(install(preview=True))["connections"][0]["command"].endswith("--token 'run this too' and-this")


@pytest.mark.parametrize("change", ["new arguments", "new toolset", "new use"])
def test_a_sync_asks_for_a_secret_again_before_it_goes_somewhere_new(pack, install, admin, odd, change):
    uses = {"env": {"API_KEY": TOKEN}}
    pack.write({"new toolset": {}, "new use": toolset_file(odd)}.get(change, toolset_file(odd, **uses)))
    ok(install(), 201)
    pack.write(toolset_file(odd, *["--elsewhere"] * (change == "new arguments"), **uses))

    def has_got_it():
        return any(start["args"] if change == "new arguments" else start["has_key"] for start in odd.calls("start"))

    assert "again" in refusal(admin.api.post(SYNC, json={}))["parameters.token"]
    assert "PRIMER_PARAM_TOKEN" in shell("install", pack.source, "--yes").stderr
    values = previewed(admin)
    assert "again" in html_of(sync(admin, values)).select_one('[data-field="parameters-token"] .field-error').text
    assert not has_got_it()

    assert sync(admin, values | {"parameters-token": "hush-hush"}).is_redirect
    assert has_got_it()
    pack.write({"agents/late.yaml": MODEL})
    assert ok(admin.api.post(SYNC, json={}))["applied"]


def test_a_new_value_for_one_secret_keeps_the_others(pack, install, admin, odd):
    pack.write(toolset_file(odd, "--mode", "${{ params.mode }}", env={"API_KEY": TOKEN}))
    pack.write({"harness.yaml": PACK["harness.yaml"] + "  mode: {kind: secret}\n"})
    ok(install(parameters={"token": "hush-hush", "mode": "sunflower"}), 201)
    assert ok(admin.api.post(SYNC, json={"parameters": {"mode": "marigold"}}))["applied"]
    assert odd.calls("start")[-1]["args"] == ["--mode", "marigold"]


def test_a_key_in_a_text_parameter_is_masked_and_kept(pack, install, admin, odd):
    pack.write(
        toolset_file(odd, "--key", "${{ params.api_key }}") | {"harness.yaml": PACK["harness.yaml"] + "  api_key:\n"}
    )
    ok(install(parameters={"token": "hush-hush", "api_key": "sunflower"}), 201)
    values = previewed(admin)
    assert sync(admin, values).is_redirect
    pages = ["/harnesses/pack/", "/api/v1/harnesses/", "/admin/harnesses/harness/pack/change/"]
    shown = [admin.browser.get(page).raise_for_status().text for page in pages]
    assert "sunflower" not in str([values, shown, list(AuditEntry.objects.values_list("changes"))])
    assert StoredToolset.objects.get().server.args[-1] == "sunflower"


@pytest.fixture
def worded(pack, install):
    """Installed, with an agent whose description is made of three parameters."""
    declared = "  a:\n  b: {default: B}\n  c:\n"
    agent = MODEL + "description: <${{ params.a }}|${{ params.b }}|${{ params.c }}>\n"
    pack.write({"harness.yaml": PACK["harness.yaml"] + declared, "agents/late.yaml": agent})
    ok(install(parameters={"token": "hush-hush", "a": "A", "c": "two\nlines"}), 201)


def test_a_parameter_that_is_emptied_on_sync_is_empty(worded, admin):
    outdated = sync(admin, previewed(admin) | {"parameters-a": "", "parameters-b": " "})
    assert sync(admin, form_values(outdated, "form.form-panel")).is_redirect
    assert Agent.objects.get(id="late").description == "<||two\nlines>"
    assert sync(admin, previewed(admin)).is_redirect
    assert Agent.objects.get(id="late").description == "<||two\nlines>"
    assert Trigger.objects.get().secret == "hush-hush"


def test_a_parameter_that_cannot_be_taken_is_refused_and_nothing_is_applied(worded, admin):
    mistakes = [
        ({"parameters-a": "x" * 100_000}, "at most"),
        ({"parameters-model": ""}, "Choose from fake"),
        ({"parameters-token": "new", "empty-token": "on"}, "not both"),
    ]
    for change, words in mistakes:
        assert words in html_of(sync(admin, previewed(admin) | change)).select_one(".field-error").text


def test_a_secret_is_emptied_by_its_box(pack, install, admin, odd):
    pack.write(toolset_file(odd, env={"API_KEY": TOKEN}) | {"triggers/hook.yaml": None})
    ok(install(), 201)
    assert sync(admin, previewed(admin) | {"empty-token": "on"}).is_redirect
    assert (Harness.objects.get().secrets, StoredToolset.objects.get().env) == ({"token": ""}, {"API_KEY": ""})


def test_an_export_takes_the_agents_that_a_prompt_delegates_to(lab, admin):
    for name in ("billing", "bill", "unrelated"):
        lab.agent(name, tools=[], system_prompt=["Never ask unrelated."])
    lab.agent(tools=["system__invoke_agent"], system_prompt=["Pass invoices to `billing`."])
    files = ok(admin.api.post("harnesses/_export/", json={"agents": ["helper"]}))["files"]
    assert sorted(files) == ["agents/billing.yaml", "agents/helper.yaml", "harness.yaml"]
