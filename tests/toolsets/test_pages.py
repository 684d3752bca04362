import shlex

import pytest

from primer_site.core.models import AuditEntry
from tests.support.agents import form_values, html_of
from tests.support.mcp import listed
from toolsets.forms.secret_lines import MASK
from toolsets.models import Policy, StoredToolset

NEW = "/toolsets/_new/"
STDIO = {"id": "x", "kind": "mcp_stdio", "command": "true", "timeout_seconds": 120}
POLICY = {"toolset": "system", "tool": "current_time", "otherwise": "ask", "approvers": "operators"}


def errors_of(response):
    return {
        field["data-field"]: error.text
        for field in html_of(response).select(".field")
        if (error := field.select_one(".field-error"))
    }


@pytest.mark.parametrize(
    "typed",
    [
        "A=1\nB=x = y",
        "\ufeffA=1\r\n\r\nB=x = y  \r\n",
        "# keys\nexport A='1'\n  B = \"x = y\"",
    ],
)
def test_an_environment_reads_the_same_however_it_was_pasted(admin, typed):
    assert admin.browser.post(NEW, data=STDIO | {"env": typed}).status_code == 302
    assert StoredToolset.objects.get().env == {"A": "1", "B": "x = y"}


def test_a_command_line_is_split_as_a_shell_would_and_survives_an_edit(admin):
    admin.browser.post(
        NEW, data=STDIO | {"command": "true -y \\\r\n  '/my files' \"it's\" '' $HOME", "env": "K=secret"}
    )
    edit = "/toolsets/x/edit/"
    assert admin.browser.post(edit, data=form_values(admin.browser.get(edit), ".toolset-form")).status_code == 302
    toolset = StoredToolset.objects.get()
    assert (toolset.command, toolset.args) == ("true", ["-y", "/my files", "it's", "", "$HOME"])
    assert toolset.env == {"K": "secret"}


def test_a_failed_save_keeps_typed_secrets_without_showing_them(admin):
    response = admin.browser.post(NEW, data=STDIO | {"id": "a__b", "env": "KEY=sk-12345678"})
    assert list(errors_of(response)) == ["id"]
    assert "sk-12345678" not in response.text
    again = form_values(response, ".toolset-form")
    assert again["env"] == [f"KEY={MASK}"]
    assert admin.browser.post(NEW, data=again | {"id": "ab"}).status_code == 302
    assert StoredToolset.objects.get().env == {"KEY": "sk-12345678"}


def test_each_mistake_is_shown_once_beside_its_field(admin):
    mistakes = [
        ("command", "", "Give the program that runs the server, such as npx."),
        ("command", "true 'open", "No closing quotation."),
        ("command", "true" + " x" * 101, "The limit is 100 entries and 32,000 characters."),
        ("env", "A=1\nB", "Line 2 needs a name, then “=”, then a value."),
        ("env", "A=1\nA=2", "Line 2 gives A a second time."),
        ("env", f"A={MASK}", "A has no stored value to keep."),
        ("env", f"A={MASK}new", f"Line 1: replace all of {MASK} with the new value."),
    ]
    for field, typed, message in mistakes:
        assert errors_of(admin.browser.post(NEW, data=STDIO | {field: typed})) == {field: message}


def test_changing_the_kind_drops_what_the_hidden_fields_hold(shop, odd, admin):
    admin.api.patch("toolsets/shop/", json={"headers": {"X-Key": "secret"}})
    edit = "/toolsets/shop/edit/"
    command = shlex.join([odd.toolset["command"], *odd.toolset["args"]])
    values = form_values(admin.browser.get(edit), ".toolset-form") | {"kind": "mcp_stdio", "command": command}
    assert admin.browser.post(edit, data=values).status_code == 302
    toolset = StoredToolset.objects.get()
    assert (toolset.address, toolset.url, toolset.headers) == (command, "", {})


def test_a_long_list_of_tools_is_paged_and_searched(odd, admin):
    odd.script([listed(f"tool_{number:03}", description=f"Does job {number}.") for number in range(120)])
    odd.register(admin)

    def names(query):
        return [row["data-tool"] for row in html_of(admin.browser.get(f"/toolsets/odd/?{query}")).select("[data-tool]")]

    assert names("page=3") == [f"tool_{number}" for number in range(100, 120)]
    assert names("q=JOB+117") == names("q=odd__tool_117") == ["tool_117"]
    assert names("q=odd") == []


def test_operators_see_toolsets_and_edit_policies_and_members_do_neither(shop, operator, member):
    for path in ("/toolsets/", "/toolsets/shop/", "/toolsets/system/", "/approvals/", "/approvals/_new/"):
        assert (operator.browser.get(path).status_code, member.browser.get(path).status_code) == (200, 403)
    for path in ("_new", "shop/edit", "shop/delete", "shop/refresh", "shop/safe-to-repeat"):
        assert operator.browser.post(f"/toolsets/{path}/").status_code == 403
    assert operator.browser.get("/toolsets/nothing/").status_code == 404


def test_the_editor_names_a_twin_policy_and_too_many_rules(operator):
    operator.create("policies/", id="first", **POLICY)
    rules = {"rule_when": ["true"] * 51, "rule_action": ["ask"] * 51}
    response = operator.browser.post("/approvals/_new/", data=POLICY | rules)
    assert "The policy first already covers" in errors_of(response)["tool"]
    assert "A policy may have 50 rules" in response.text


def test_a_nul_in_a_rule_is_refused(operator):
    rules = {"rule_when": "true", "rule_action": "ask", "rule_reason": "a\0b"}
    assert "NUL" in operator.browser.post("/approvals/_new/", data=POLICY | rules).text
    assert not Policy.objects.exists()


def test_the_admin_validates_and_audits_as_the_console_does(admin):
    add = "/admin/toolsets/policy/add/"
    assert (
        "Rule 1: Unknown variable"
        in admin.browser.post(add, data=POLICY | {"rules": '[{"when": "x", "action": "ask"}]'}).text
    )
    assert admin.browser.post(add, data=POLICY | {"id": "p", "rules": "[]"}).status_code == 302
    add = "/admin/toolsets/storedtoolset/add/"
    assert "holds no __" in admin.browser.post(add, data=STDIO | {"id": "a__b"}).text
    assert admin.browser.post(add, data=STDIO | {"env": "KEY=sk-12345678"}).status_code == 302
    assert StoredToolset.objects.get().env == {"KEY": "sk-12345678"}
    changes = [entry.changes for entry in AuditEntry.objects.filter(actor="admin", action="create")]
    assert len(changes) == 2 and "sk-12345678" not in str(changes)
    for model in ("storedtoolset", "policy", "storedtool", "health"):
        assert admin.browser.get(f"/admin/toolsets/{model}/?q=x").status_code == 200
