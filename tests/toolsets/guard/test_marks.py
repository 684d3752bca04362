import pytest
from django.core.exceptions import ImproperlyConfigured

from primer_site.core.models import AuditEntry
from tests.console.pages import texts
from tests.support.agents import form_values
from tests.support.lab import ok
from tests.support.mcp import listed
from tests.toolsets.calling import refusal
from toolsets.contract import Tool
from toolsets.functions import FunctionToolset
from toolsets.guard.marks import default_marks


def schema(*names, **nested):
    return {"type": "object", "properties": {name: {"type": "string"} for name in names} | nested}


PAYEE = {"$defs": {"Payee": schema("name", "iban")}} | schema(body=schema("memo", payee={"$ref": "#/$defs/Payee"}))
ADDRESSES = {"anyOf": [{"type": "array", "items": {"type": "string"}}, {"type": "null"}]}


@pytest.mark.parametrize(
    ("name", "arguments", "acts", "targets"),
    [
        ("sendMail", schema("subject", "email_body", "replyTo", recipients=ADDRESSES), True, {"replyTo", "recipients"}),
        ("transfer", PAYEE, True, {"body.payee.iban"}),
        ("notify", schema("zip_code", "to_date", "first_name", who={"format": "email"}), True, {"who"}),
        ("run_job", schema("code", "apiKey", "page_token", notify_user={"type": "boolean"}), True, {"code", "apiKey"}),
        ("delete_invoice", schema("invoice_id", "reason"), True, {"invoice_id"}),
        ("update_invoice", schema("invoice_id", "reason"), True, set()),
        ("purge", schema(), True, {"*"}),
        ("listOrders", schema("status"), False, set()),
        ("getaway", schema(), True, set()),
        ("find_and_replace", schema(), True, set()),
        ("walk", schema(next={"$ref": "#"}), True, set()),
    ],
)
def test_marks_are_guessed_from_names_and_formats(name, arguments, acts, targets):
    marks = default_marks(Tool("any", name, "", arguments))
    assert (marks.trusted, marks.acts, set(marks.targets)) == (False, acts, targets)


def test_a_python_toolset_declares_its_own():
    crm = FunctionToolset("crm", trusted=True)

    @crm.tool(acts=False, targets=["who"])
    def ring(who: str) -> str: ...

    assert vars(default_marks(crm.tools()[0])) == {
        "trusted": True,
        "acts": False,
        "targets": ("who",),
        "stays_inside": False,
    }
    with pytest.raises(ImproperlyConfigured, match="no argument whom"):
        crm.tool(name="other", targets=["whom"])(ring)


def marks(admin, tool):
    row = ok(admin.api.get(f"tools/{tool}/"))
    return row["trusted"], row["acts"], row["targets"]


def test_a_servers_hints_count_and_can_later_only_tighten(admin, odd):
    def hinted(**reads_only):
        odd.script(
            [listed(name, annotations={"readOnlyHint": hint, "trusted": True}) for name, hint in reads_only.items()]
        )

    hinted(peek=True, get_paid=False)
    admin.create("toolsets/", **odd.toolset)
    assert [marks(admin, f"odd__{name}")[:2] for name in ("peek", "get_paid")] == [(False, False), (False, True)]

    hinted(peek=False, get_paid=True)
    ok(admin.api.post("toolsets/odd/refresh/"))
    assert [marks(admin, f"odd__{name}")[1] for name in ("peek", "get_paid")] == [True, True]


def test_an_admin_corrects_marks_which_last_until_the_toolset_goes(admin, odd):
    odd.script([listed("a.b/c", inputSchema=schema("to", "about"))])
    admin.create("toolsets/", **odd.toolset, trusted=True)
    assert marks(admin, "odd__a.b/c") == (True, True, ["to"])
    assert (
        "no argument named abuot"
        in refusal(admin.api.patch("tools/odd__a.b/c/", json={"targets": ["abuot"]}))["targets"]
    )

    ok(admin.api.patch("tools/odd__a.b/c/", json={"trusted": False, "targets": ["about"]}))
    ok(admin.api.post("toolsets/odd/refresh/"))
    assert marks(admin, "odd__a.b/c") == (False, True, ["about"])
    assert ok(admin.api.patch("tools/odd__a.b/c/", json={"targets": None}))["targets"] == ["to"]
    assert AuditEntry.objects.filter(kind="mark", actor="admin").count() == 2

    admin.api.delete("toolsets/odd/")
    admin.create("toolsets/", **odd.toolset, trusted=True)
    assert marks(admin, "odd__a.b/c")[0] is True


def test_the_toolsets_page_shows_marks_proposes_a_star_and_saves_them(lab, admin):
    assert "give it the target *" in " ".join(texts(admin.browser.get("/toolsets/bank/?q=wire"), "[data-marks]"))
    values = form_values(admin.browser.get(address := "/toolsets/bank/marks/?tool=wire"), "form.form-panel")

    assert admin.browser.post(address, data=values | {"targets": " *\r\n", "trusted": "true"}).is_redirect

    assert marks(admin, "bank__wire") == (True, True, ["*"])
    assert "every call asks" in admin.browser.get("/toolsets/bank/?q=wire").text
