import codecs

import pytest

from tests.support.documents import excel, locked_pdf, pdf, slides, word

CSV = "name;price\r\nMüller;5 €\r\n"
ENCODINGS = [("cp1252", b""), ("utf-16-le", codecs.BOM_UTF16_LE), ("utf-16-be", codecs.BOM_UTF16_BE)]


@pytest.mark.parametrize(("encoding", "mark"), ENCODINGS)
def test_excels_csv_reads_like_utf8_and_an_edit_keeps_its_encoding(tools, workspace, folder, member, encoding, mark):
    (file := folder / "a.csv").write_bytes(mark + CSV.encode(encoding))
    assert tools.ok("read", path="a.csv") == CSV
    assert tools.ok("grep", pattern="ü.*€") == "a.csv:2:Müller;5 €"
    assert "Müller;5 €" in member.browser.get(f"/workspaces/{workspace.id}/?path=a.csv").text
    assert tools.ok("edit", path="a.csv", old="Müller", new="Jörg") == "Edited a.csv: +1 -1 lines."
    assert file.read_bytes() == mark + CSV.replace("Müller", "Jörg").encode(encoding)


def test_an_edit_that_the_file_cannot_hold_changes_nothing(tools, folder):
    files = {"a.csv": CSV.encode("cp1252"), "a.pdf": pdf("Müller")}
    for name, data in files.items():
        (folder / name).write_bytes(data)
    assert "has no 世" in tools.error("edit", path="a.csv", old="Müller", new="世")
    assert "cannot be edited as text" in tools.error("edit", path="a.pdf", old="PDF", new="x")
    assert {name: (folder / name).read_bytes() for name in files} == files


def test_documents_are_read_and_searched_past_one_that_cannot_be(tools, folder):
    rows = [["row", number] for number in range(1, 8000)]
    files = {"a.pdf": locked_pdf(), "b.pdf": pdf("One", "needle"), "c.docx": word("Terms", "needle")}
    files |= {"d.pptx": slides(Plan="needle"), "e.xlsx": excel(Orders=[*rows, ["needle", 8000]])}
    for name, data in files.items():
        (folder / name).write_bytes(data)

    skipped, *found = tools.ok("grep", pattern="needle").splitlines()
    assert skipped.startswith("[Not searched: a.pdf has a password")
    assert [line.partition(":")[0] for line in found] == list(files)[1:]
    assert tools.ok("read", path="e.xlsx", start_line=int(found[-1].split(":")[1])) == "| needle | 8000 |"
    assert "read again with offset=" in tools.ok("read", path="e.xlsx")
    assert "has a password" in tools.error("read", path="a.pdf")
