"""The modal and Django admin share one form, so most of these run against both."""

from dataclasses import dataclass

import pytest

from agents.models import Agent
from primer_site.core.models import AuditEntry
from tests.support.agents import ASK, TIME, add_agent, add_provider, drop_model, form_values, html_of, offer


@dataclass
class Editor:
    client: object
    new: str
    edit: str
    selector: str

    def open(self, url=None):
        return self.values(self.client.get(url or self.edit))

    def values(self, response):
        return form_values(response, self.selector)

    def save(self, values, url=None, **changes):
        return self.client.post(url or self.edit, data=values | changes)


@pytest.fixture(autouse=True)
def lab():
    return add_provider()


@pytest.fixture
def modal(admin):
    return Editor(admin.browser, "/agents/_new/", "/agents/helper/edit/", ".agent-form")


@pytest.fixture(params=["modal", "admin"])
def editor(request, admin, modal):
    if request.param == "modal":
        return modal
    return Editor(admin.browser, "/admin/agents/agent/add/", "/admin/agents/agent/helper/change/", "#agent_form")


def test_creating_writes_a_version_and_an_audit_entry(editor):
    typed = {"provider": "lab", "model": "small", "tools": [TIME], "temperature": " 0 ", "max_tool_rounds": ""}
    parts = ["\r\n  One\r\ntwo ", "", "{three}"]

    assert editor.save(editor.open(editor.new), editor.new, system_prompt=parts, **typed).status_code == 302

    version = Agent.objects.get().current
    assert (version.number, version.created_by, version.tools) == (1, "admin", [TIME])
    assert (version.temperature, version.max_tool_rounds) == (0, 50)
    assert version.system_prompt == ["\n  One\ntwo ", "{three}"]
    assert AuditEntry.objects.get(kind="agent").object_id == version.agent_name


def test_the_modal_has_each_field_on_its_tab_and_every_tool(modal, admin, shop):
    html = html_of(modal.client.get(modal.new))

    def names(tab):
        return {control["name"] for control in html.select(f"#panel-{tab} [name]")}

    assert names("basic") == {"id", "name", "description", "provider", "model", "starters"}
    assert names("advanced") >= {"system_prompt", "compaction_prompt", "temperature", "max_output_tokens"}
    offered = {box["value"] for box in html.select("#panel-tools [name=tools]")}
    listed = {tool["id"] for tool in admin.api.get("tools/?limit=500").json()["results"]}
    assert offered == listed - {"system__load_skill"}
    assert offered > {"shop__refund", "system__invoke_agent", "system__switch_to_agent", "workspace_ext__invoke_graph"}

    typed = {"id": "chosen", "provider": "lab", "model": "small", "compaction_prompt": "Keep", "max_output_tokens": 1}
    modal.save(modal.open(modal.new), modal.new, **typed)
    assert list(Agent.objects.values(*typed)) == [typed]


def test_saving_an_untouched_form_is_no_edit(editor, operator):
    texts = {"description": "two\nlines", "system_prompt": ["\nfrom\r\nWindows", ""], "compaction_prompt": "\na\r\nb"}
    add_agent(operator, tools=[TIME, ASK], temperature=0, **texts)

    assert editor.save(editor.open()).status_code == 302
    assert Agent.objects.get().version == 1


def test_everything_optional_can_be_cleared(editor, operator):
    add_agent(operator, tools=[TIME], system_prompt="hi", temperature=1, max_output_tokens=5)

    editor.save(editor.open(), tools=[], system_prompt=[], temperature="", max_output_tokens="")

    agent = Agent.objects.get()
    assert (agent.tools, agent.system_prompt, agent.temperature, agent.max_output_tokens) == ([], [], None, None)


def test_the_id_is_locked(editor, operator):
    add_agent(operator)

    editor.save(editor.open(), id="renamed", description="edited")

    assert list(Agent.objects.values_list("id", "description")) == [("helper", "edited")]


def test_a_bad_value_is_explained_and_the_rest_is_kept(editor, operator):
    add_agent(operator)
    values = editor.open() | {"compaction_prompt": ["typed with care"]}

    for field, value, words in [
        ("model", "huge", "does not list the model huge"),
        ("provider", "", "required"),
        ("tools", "shop__refund", "No toolset lists shop__refund"),
        ("tools", "a\0b", "Null characters"),
        ("system_prompt", "x" * 200_001, "The limit is 200,000 characters"),
        ("temperature", "3", "from 0 to 2"),
        ("temperature", "warm", "Enter a number"),
        ("max_output_tokens", "0", "greater than or equal to 1"),
        ("max_tool_rounds", "-1", "greater than or equal to 1"),
    ]:
        response = editor.save(values, **{field: value})
        assert words in html_of(response).select_one(".field-error, .errorlist").text
        assert editor.values(response)["compaction_prompt"] == ["typed with care"]
    assert Agent.objects.get().version == 1


def test_saving_over_a_newer_edit_is_caught_and_both_edits_survive(editor, operator, monkeypatch):
    offer(monkeypatch, "shop", refund="")
    add_agent(operator, tools=[TIME, "shop__refund"], description="original")
    values = editor.open()
    theirs = {"tools": [TIME], "model": "large", "description": "theirs", "system_prompt": ["a", "b"]}
    operator.api.patch("agents/helper/", json=theirs)

    caught = editor.save(values, tools=[TIME, "shop__refund", ASK], description="mine", temperature="0.5")

    assert "operator saved a change while you were editing" in caught.text
    assert "You both changed Description" in caught.text
    assert Agent.objects.get().version == 2

    assert editor.save(editor.values(caught)).status_code == 302
    both = theirs | {"tools": [TIME, ASK], "description": "mine", "temperature": 0.5}
    assert both.items() <= Agent.objects.get(version=3).settings().items()


def test_a_managed_agent_is_not_saved(editor, operator):
    add_agent(operator)
    values = editor.open()
    Agent.objects.update(managed_by="support-pack")

    response = editor.client.post(editor.edit, data=values | {"model": "large"}, follow_redirects=True)

    assert "Edit the harness instead." in response.text
    assert Agent.objects.get().model == "small"


def test_the_modal_shows_a_model_and_a_tool_that_have_gone(modal, operator, monkeypatch):
    shop = offer(monkeypatch, "shop", refund="")
    add_agent(operator, tools=["shop__refund"])
    del shop.descriptions["refund"]
    drop_model("lab", "small")

    html = html_of(modal.client.get(modal.edit))

    assert html.select_one("[name=model] [selected]").text == "small (no longer listed)"
    assert "gone" in html.select_one("[value=shop__refund][checked]").parent.text
    modal.save(modal.open(), model="large")
    assert Agent.objects.get(version=2).tools == ["shop__refund"]


def test_admin_lists_agents_and_keeps_versions_read_only(admin):
    add_agent(admin)
    version = f"/admin/agents/agentversion/{Agent.objects.get().current_id}/change/"

    assert "helper" in html_of(admin.browser.get("/admin/agents/agent/?q=help")).select_one("#result_list").text
    assert "helper" in html_of(admin.browser.get("/admin/agents/agentversion/?q=help")).select_one("#result_list").text
    assert admin.browser.get(version).status_code == 200
    assert admin.browser.post(version, data={"model": "large"}).status_code == 403
