import io
import zipfile

from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from agents.models import Agent
from primer_site.harnesses import parameters
from primer_site.harnesses.commands import harness
from primer_site.harnesses.kinds import KINDS
from primer_site.harnesses.models import Harness
from sessions.triggers.models import Trigger
from tests.support import graphs
from tests.support.harnesses import EXAMPLES, Folder
from tests.support.lab import ok
from tests.support.mcp import OddServer
from tests.support.rest import Recorder
from toolsets.models import StoredToolset

PROMPT = ["  no\n\n", "Cost: ${{ params.model }}, $${{ params.x }} and {{ braces }}\r\n", "", "é: [1.0]"]


def definitions():
    return {row.mention: [row.serializable_value(name) for name in kind.fields] for kind in KINDS for row in kind.rows}


def shell(*arguments, **options):
    return CliRunner().invoke(harness, [str(each) for each in arguments], catch_exceptions=False, **options)


def test_export_then_install_gives_the_same_definitions(lab, admin, tmp_path):
    admin.create("toolsets/", **OddServer(tmp_path).toolset, env={"API_KEY": "hush-hush"})
    lab.agent(tools=["odd__plain", "bank__pay"], system_prompt=PROMPT, temperature=0, min_role="operator")
    lab.add_provider("other", 8192)
    lab.policy(rules=[{"when": "args.amount > 1", "action": "block"}])
    lab.policy("*", toolset="odd")
    admin.create("graphs/", **graphs.graph([graphs.agent("a", "{{ input }}")]))
    admin.create("triggers/", id="hook", kind="webhook", secret="hush-too", graph="flow", input={"a": "{{ body }}"})
    before = definitions()
    lab.agent("unrelated", provider="other")

    files = ok(admin.api.post("harnesses/_export/", json={"triggers": ["hook"]}))["files"]
    for kind in reversed(KINDS):
        kind.rows.delete()
    secrets = {"odd_api_key": "hush-hush", "hook_secret": "hush-too"}
    admin.create("harnesses/", source=Folder(tmp_path / "out").write(files).source, parameters=secrets)

    assert "hush" not in "".join(files.values())
    assert definitions() == before


@given(st.lists(st.sampled_from(["$", "{{ params.a }}", "{{params.b}}", "{{", "}}", " "])).map("".join))
def test_escaped_text_comes_back_as_it_was(text):
    assert parameters.fill(parameters.escape(text), {"a": "filled"}) == text


def test_the_console_downloads_a_zip(lab, admin):
    lab.agent()

    response = admin.browser.post("/harnesses/_export/", data={"id": "mine", "agents": "helper"})

    assert zipfile.ZipFile(io.BytesIO(response.content)).namelist() == ["mine/harness.yaml", "mine/agents/helper.yaml"]


def test_the_shell_exports_and_checks_beside_the_originals(lab, tmp_path):
    lab.agent()
    assert shell("export", "helper", "--to", tmp_path).exit_code == 0
    assert shell("check", tmp_path).output == "The harness exported is sound: agent helper.\n"
    assert (Agent.objects.get().managed_by, Harness.objects.count()) == ("", 0)

    Folder(tmp_path).write({"agents/bad.yaml": "\nmodle: x"})
    result = shell("check", tmp_path)

    assert result.exit_code == 1
    assert result.stderr.startswith("agents/bad.yaml:2: modle: ")


def test_the_shell_asks_then_installs_then_syncs(pack, admin):
    assert "PRIMER_PARAM_TOKEN" in shell("install", pack.source).stderr
    secret = {"PRIMER_PARAM_TOKEN": "hush"}
    assert "create agent clerk" in shell("install", pack.source, env=secret, input="n\n").output
    assert not Harness.objects.exists()

    assert "was installed" in shell("install", pack.source, env=secret, input="y\n").output
    assert "was synced" in shell("install", pack.source, "--yes").output
    assert Trigger.objects.get().secret == "hush"


def test_the_example_with_a_toolset_is_sound_with_no_provider_set_up(server):
    result = shell("check", EXAMPLES / "notes")

    assert result.exit_code == 0, result.output
    assert "The toolset notes runs: npx --yes" in result.output


def test_a_rest_api_is_exported_without_its_secrets_and_a_long_spec_as_a_url_to_give(lab, admin, tmp_path):
    with Recorder() as api:
        client = {"oauth_client_id": "primer", "oauth_client_secret": "hush-hush", "credentials": "per_user"}
        paths = {"/a": {"get": {"summary": "${{ params.x }}"}}}
        api.register(admin, paths, **client)
        lab.agent(tools=["api__get_a"])
        before, spec = definitions(), StoredToolset.objects.get().spec
        short = ok(admin.api.post("harnesses/_export/", json={"agents": ["helper"]}))["files"]
        ok(admin.api.patch("toolsets/api/", json={"spec": spec + " " * 500_000}))
        long = ok(admin.api.post("harnesses/_export/", json={"agents": ["helper"]}))["files"]
        for kind in reversed(KINDS):
            kind.rows.delete()
        folder, given = Folder(tmp_path / "out").write(short), {"api_oauth_client_secret": "hush-hush"}

        made = admin.create("harnesses/", source=folder.source, parameters=given)

        assert (definitions(), "hush-hush" in str([short, long])) == (before, False)
        folder.write(long)
        api.pages["/spec"] = spec
        ok(
            admin.api.post(
                f"harnesses/{made['id']}/sync/", json={"parameters": given | {"api_spec_url": f"{api.url}/spec"}}
            )
        )
        assert ok(admin.api.get("tools/api__get_a/"))["description"].startswith("${{ params.x }}")
