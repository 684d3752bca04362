from datetime import date, datetime

import pytest

from primer_site.core.documents import document, formats, reader
from primer_site.core.documents.document import Page, Unreadable
from primer_site.core.documents.reader import NotRead, read_document
from tests.support import documents as made
from tests.support.documents import zipped

ROWS = [
    ["Day", "Item", "Price"],
    [date(2026, 3, 1), "Tea | loose", 0.1 + 0.2],
    [],
    [datetime(2026, 3, 2, 9, 30), "Öl", 4],
]
TABLE = "| Day | Item | Price |\n| 2026-03-01 | Tea \\| loose | 0.3 |\n| 2026-03-02 09:30:00 | Öl | 4 |"
CSV = "Name;Ort;Preis\nMüller;Köln;5 €\n"
ODS = """<office:document-content xmlns:office="o" xmlns:table="t" xmlns:text="x"><office:body><office:spreadsheet>
<table:table table:name="Days"><table:table-row>
<table:table-cell office:value-type="date" office:date-value="2026-03-01"/>
</table:table-row></table:table></office:spreadsheet></office:body></office:document-content>""".replace("\n", "")


def word_with(body):
    space = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
    return zipped({"word/document.xml": f"<w:document {space}><w:body>{body}</w:body></w:document>"}, made.word("x"))


def test_a_pdf_keeps_its_pages_also_an_empty_one():
    pages = read_document("a.pdf", made.pdf("Größe\nTwo", "", "Three")).pages
    assert [page.text for page in pages] == ["Größe\nTwo", "", "Three"]


def test_word_keeps_headings_and_tables():
    file = made.word("Leave", "Ask first.", rows=[["Years", "Days"], ["5", "28"]])
    assert read_document("a", file).text == "# Leave\n\nAsk first.\n\n| Years | Days |\n| 5 | 28 |"


def test_word_reads_as_it_would_with_its_changes_accepted():
    runs = "<w:del><w:r><w:delText>20</w:delText></w:r></w:del><w:ins><w:r><w:t>28</w:t></w:r></w:ins>"
    body = f"<w:sdt><w:sdtContent><w:p>{runs}</w:p></w:sdtContent></w:sdt>"
    assert read_document("a.docx", word_with(body)).text == "28"


def test_each_slide_is_a_page():
    pages = read_document("a.pptx", made.slides(Plan="Grow", Risks="Few")).pages
    assert pages == (Page("# Plan\n\nGrow", "Plan"), Page("# Risks\n\nFew", "Risks"))


@pytest.mark.parametrize("write", [made.excel, made.old_excel])
def test_each_sheet_is_a_page_and_dates_read_as_dates(write):
    pages = read_document("export", write(Notes=[], Sales=ROWS)).pages
    assert pages == (Page("", "Notes"), Page(f"# Sales\n\n{TABLE}", "Sales"))


def test_an_opendocument_sheet_is_read():
    parts = {"mimetype": "application/vnd.oasis.opendocument.spreadsheet", "META-INF/manifest.xml": "<manifest/>"}
    assert read_document("a.ods", zipped(parts | {"content.xml": ODS})).text == "# Days\n\n| 2026-03-01 |"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_csv_reads_the_same_however_excel_saved_it(encoding, newline):
    assert read_document("a.csv", CSV.replace("\n", newline).encode(encoding)).text == CSV


def test_html_loses_its_markup_and_heeds_its_own_encoding():
    page = '<meta charset="koi8-r"><h1>Да</h1><script>no</script><table><tr><td>a<td>b</table>'.encode("koi8-r")
    assert read_document("a.html", page).text == "# Да\n\na | b"


BAD = {
    "a scan": (lambda: made.pdf("", ""), "no_text", "text recognition"),
    "a locked PDF": (made.locked_pdf, "password", "has a password"),
    "a locked workbook": (lambda: formats.OLD_OFFICE + "EncryptedPackage".encode("utf-16-le"), "password", "password"),
    "half a PDF": (lambda: made.pdf("One")[:200], "damaged", "cut off"),
    "half a Word file": (lambda: made.word("One")[:9000], "damaged", "cut off"),
    "half an old workbook": (lambda: made.old_excel(A=ROWS)[:2000], "damaged", "damaged"),
    "nothing": (lambda: b"", "empty", "is empty"),
    "a program": (lambda: b"\x7fELF\0\0", "unsupported_type", "cannot read"),
    "an archive": (lambda: zipped({"a.txt": "One"}), "unsupported_type", "cannot read"),
    "deep XML": (lambda: word_with("<w:sdt>" * 5000 + "</w:sdt>" * 5000), "too_large", "nested"),
    "deep HTML": (lambda: b"<html>" + b"<div>" * 5000 + b"Lost", "too_large", "nested"),
}


@pytest.mark.parametrize("what", BAD)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(what):
    write, code, words = BAD[what]
    with pytest.raises(NotRead, match=f"^report .*{words}") as refusal:
        read_document("report", write())
    assert refusal.value.code == code


def test_a_file_that_unpacks_past_the_limit_is_refused_unread(monkeypatch):
    monkeypatch.setattr(document, "MAX_UNPACKED_BYTES", 2**20)
    with pytest.raises(Unreadable, match="unpacks to more than 1 MB"):
        formats.read("a.docx", zipped({"word/document.xml": " " * 2**21}))


def test_a_file_that_takes_all_memory_or_time_ends_only_its_own_process(monkeypatch):
    cells = "".join(f'<row r="{row}"><c r="{at}{row}"><v>1</v></c></row>' for at, row in [("A", 1), ("CA", 10**6)])
    far_apart = zipped(
        {"xl/worksheets/sheet1.xml": f"<worksheet><sheetData>{cells}</sheetData></worksheet>"}, made.excel(A=[])
    )
    with pytest.raises(NotRead, match="1,500 MB"):
        read_document("a.xlsx", far_apart)
    with monkeypatch.context() as patch, pytest.raises(NotRead, match="s to read"):
        patch.setattr(reader, "SECONDS", 0)
        read_document("a.docx", made.word("One"))
    assert read_document("a.txt", b"Fine").text == "Fine"


def test_a_stray_nul_does_not_make_a_text_unreadable():
    assert read_document("a.csv", f"{CSV * 3}\0".encode()).text.startswith(CSV * 3)


def test_html_keeps_folded_answers_and_rows_of_paragraphs():
    page = b"<h2><button>Why?</button></h2><div hidden>So.</div><table><tr><td><p>a</p><td><p>b</p><tr><td>c</table>"
    assert read_document("a.html", page).text == "## Why?\n\nSo.\n\na | b\nc"


def test_a_pdf_keeps_a_hyphen_at_the_end_of_a_line_only_where_it_is_meant():
    file = made.pdf("See the hand-\nbook on ERR-\n4012, or mail jane-\ndoe@acme.com")
    assert read_document("a.pdf", file).text == "See the handbook on ERR-4012, or mail jane-doe@acme.com"
