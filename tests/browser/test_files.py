import io
import re
import shutil
from datetime import date

import pytest
from django.conf import settings
from playwright.sync_api import expect
from python_calamine import CalamineWorkbook

from tests.browser.test_chats import answers, say
from tests.support.documents import excel, locked_pdf, pdf
from tests.support.model_server import Reply, call

pytestmark = [pytest.mark.browser, pytest.mark.sandbox]

REGIONS = ["North", "South", "East", "West"]
ORDERS = [[date(2026, 1 + number % 12, 1), REGIONS[number % 4], number * 37 % 1000] for number in range(8000)]
ANALYSIS = """python3 .skills/charts/scripts/bar_chart.py attachments/export.xlsx region amount >/dev/null
python - <<'END'
import pandas
sums = pandas.read_excel("attachments/export.xlsx").groupby("region")["amount"].sum()
sums.to_excel("by region.xlsx")
print(f"The total is {sums.sum()}.")
END"""


@pytest.fixture
def own_packages():
    yield
    shutil.rmtree(settings.PRIMER_DATA_DIR / "sandbox", ignore_errors=True)


def drop(page, files):
    page.locator("live-transcript").evaluate(
        """(area, files) => {
            const dataTransfer = new DataTransfer();
            for (const [name, hex] of files)
                dataTransfer.items.add(new File([Uint8Array.from(hex.match(/../g), (x) => parseInt(x, 16))], name));
            area.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
        }""",
        [[name, data.hex()] for name, data in files.items()],
    )


@pytest.mark.timeout(400)
def test_an_excel_export_becomes_a_total_a_chart_and_a_workbook(lab, admin, page, own_packages):
    """With the analyst's recipe. It installs the packages from pip's index."""
    admin.sign_in(page).goto("/")
    page.get_by_role("link", name="Recipes").click()
    page.get_by_role("button", name="Set up Spreadsheet analyst").click()
    page.get_by_role("button", name="Install", exact=True).click()
    expect(page.get_by_label("How to use it")).to_contain_text("Install packages")
    page.goto("/workspaces/")
    page.get_by_role("button", name="Install packages").click()
    expect(page.locator("#jobs .badge").first).to_have_text(re.compile("succeeded|failed"), timeout=300_000)
    expect(page.locator("#jobs .badge").first).to_have_text("succeeded")

    chat = lab.chat(admin, "analyst")
    page.goto(f"/chats/{chat.id}/")
    export = excel(Orders=[["day", "region", "amount"], *ORDERS])
    drop(page, {"locked.pdf": locked_pdf(), "export.xlsx": export, "scan.pdf": pdf("")})
    expect(page.locator("[data-file]")).to_have_count(1)
    for cause in ("locked.pdf has a password", "scan.pdf has no text"):
        expect(page.locator(".composer [role=alert]")).to_contain_text(cause)

    def respond(body):
        if len(body["messages"]) == 2:
            return Reply(**call("system__load_skill", skill="charts"))
        if (last := body["messages"][-1])["role"] == "tool" and "bar_chart.py" not in last["content"]:
            return Reply(last["content"].splitlines()[0])
        return Reply(**call("workspace__exec", command=ANALYSIS))

    lab.model.responder = respond
    say(page, "What is the total? Chart it by region, and give me a workbook.")

    expect(answers(page)).to_have_text(f"The total is {sum(amount for *_, amount in ORDERS)}.", timeout=60_000)
    assert (
        "8,001 rows, of which the first is | day | region | amount |"
        in lab.model.requests[0]["messages"][-1]["content"]
    )
    sums = [[region, sum(amount for _, where, amount in ORDERS if where == region)] for region in sorted(REGIONS)]
    made = page.get_by_role("group", name="Files that the agent made")
    expect(made.get_by_alt_text("chart.png")).not_to_have_js_property("naturalWidth", 0)
    made.get_by_role("link", name="by region.xlsx").scroll_into_view_if_needed()
    expect(made.locator("td")).to_have_text([str(cell) for row in sums for cell in row])
    with page.expect_download() as download:
        made.get_by_role("link", name="by region.xlsx").click()
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(download.value.path().read_bytes()))
    assert workbook.get_sheet_by_index(0).to_python()[1:] == sums
    page.get_by_role("link", name="Files", exact=True).click()
    page.get_by_role("link", name="by region.xlsx", exact=True).click()
    expect(page.locator("pre")).to_contain_text(f"| East | {sums[0][1]} |")
