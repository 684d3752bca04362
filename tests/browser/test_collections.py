import pytest
from playwright.sync_api import expect

from tests.support import documents as made
from tests.support.model_server import Reply

pytestmark = pytest.mark.browser

WRITERS = {
    "pdf": lambda text: made.pdf("Contents", text),
    "docx": lambda text: made.word("Notes", text),
    "pptx": lambda text: made.slides(Notes=text),
    "xlsx": lambda text: made.excel(Notes=[[text]]),
    "csv": lambda text: f"Note;Ort\n{text};Köln".encode("cp1252"),
}


def test_from_a_heap_of_documents_to_the_cited_page(lab, operator, page):
    files = {f"{kind}{n}.{kind}": write(f"Topic number {n}") for n in range(10) for kind, write in WRITERS.items()}
    files |= {"pdf3.pdf": made.pdf("Contents", "Travel", "Bicycles are repaid at 20 cents"), "scan.pdf": made.pdf("")}
    lab.agent(tools=[])
    operator.sign_in(page).goto("/collections/")
    page.get_by_role("link", name="New collection").click()
    page.get_by_label("ID").fill("handbook")
    page.get_by_role("button", name="Create").click()
    chosen = [{"name": name, "mimeType": "application/octet-stream", "buffer": data} for name, data in files.items()]
    page.get_by_label("Choose files").set_input_files(chosen)
    expect(page.get_by_text("50 of 51 are ready")).to_be_visible(timeout=60_000)
    page.get_by_label("Search the text").fill("bicycle")
    page.keyboard.press("Enter")
    expect(page.locator("#hits a")).to_have_text("[1] pdf3.pdf, page 3")
    page.get_by_role("link", name="1 failed").click()
    expect(page.get_by_text("scan.pdf has no text")).to_be_visible()

    page.goto("/agents/helper/edit/")
    page.get_by_label("handbook").check()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("was saved")).to_be_visible()
    lab.model.will(Reply(calls=[("knowledge__search", {"query": "bicycle"})]), "You get 20 cents [1].")
    page.goto(f"/{lab.chat(operator).path}")
    page.get_by_placeholder("Write a message").fill("What do I get for cycling?")
    page.keyboard.press("Enter")
    with page.context.expect_page() as opened:
        page.get_by_role("link", name="[1]", exact=True).click()
    expect(opened.value.locator("mark")).to_have_text("Bicycles are repaid at 20 cents")
    expect(opened.value.get_by_text("Page 3 of 3")).to_be_visible()
