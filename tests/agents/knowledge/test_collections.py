"""Filling and searching a collection. The tests have no embedding model unless they choose the lab's."""

import subprocess

import pytest
from aiohttp import web
from django.core.files.storage import default_storage

from agents.knowledge import meaning, tasks
from agents.knowledge.models import Document, Edition
from tests.support import documents as made
from tests.support.knowledge import Shelf
from tests.support.lab import ok
from tests.support.waiting import eventually

TEXTS = {
    "errors/4012.md": "# Printers\n\nA jam in the second tray shows as ERR-4012, after which the lid must be opened.",
    "errors/4013.md": "# ERR-4013\n\nThis error, ERR-4013, is what port 4012 gives.",
    "de.txt": "Die Urlaubsanträge für größere Reisen gehen an die Personalabteilung.",
    "printer.txt": "打印机显示错误PRN-77时请重启",
    "desk.txt": "Ask IT about Restguthaben. 연차휴가를",
    "zh.txt": "员工每年享有十五天带薪年假。",
    "zh2.txt": "新年期间办公室关闭，假如需要请联系前台。",
}


@pytest.fixture
def shelf(admin):
    return Shelf(admin)


def test_a_search_finds_codes_and_other_languages(shelf):
    shelf.put(TEXTS)
    asked = {"what is err-4012?": "errors/4012.md", "ERR4012": "errors/4012.md", "年假": "zh.txt"}
    asked |= {"Urlaub": "de.txt", "GRÖSSERE": "de.txt", "Urlaubsantra\u0308ge": "de.txt"}
    asked |= {"PRN77": "printer.txt"} | dict.fromkeys(["IT", "Guthaben", "연차휴가"], "desk.txt")
    assert {query: shelf.found(query)[0] for query in asked} == asked
    assert shelf.found('" OR * NEAR( % unheard') == []


def test_a_hit_names_its_page_and_a_bad_file_stops_no_other(shelf):
    rows = [["Price list"], ["Item", "Price"], *([f"part{number}", number] for number in range(400))]
    files = {
        "a.pdf": made.pdf("Nothing", "Parking is free"),
        "scan.pdf": made.pdf(""),
        "b.xlsx": made.excel(A=[], B=rows),
    }
    documents = shelf.put(files)
    assert [(each["status"], each["pages"]) for each in documents.values()] == [
        ("ready", 2),
        ("ready", 2),
        ("failed", 0),
    ]
    assert "no text" in documents["scan.pdf"]["problem"] and list(shelf.documents(status="failed")) == ["scan.pdf"]
    assert [(hit["page"], hit["text"]) for hit in shelf.hits("parking")] == [(2, "Parking is free")]
    assert shelf.hits("part399")[0]["heading"] == "B > | Item | Price |"
    assert shelf.api.get(f"{shelf.path}documents/a.pdf").content == files["a.pdf"]


def test_a_replaced_document_is_swapped_and_a_deleted_one_is_gone(shelf):
    for number in range(9):
        shelf.put({"a.txt": f"version{number}", f"other{number}.txt": "Other"})
        assert [hit["text"] for hit in shelf.hits(f"version{number} version{number - 1}")] == [f"version{number}"]
    assert len(shelf.found("other")) == 9
    editions = Edition.objects.count()
    assert shelf.put({"a.txt": "version8"})["a.txt"]["status"] == "ready" and Edition.objects.count() == editions
    assert "earlier version is still searched" in shelf.put({"a.txt": b"\0"})["a.txt"]["problem"]
    assert shelf.found("version8") == ["a.txt"]

    stored = list(Edition.objects.filter(document__path="a.txt").values_list("stored_as", flat=True))
    assert shelf.api.delete(f"{shelf.path}documents/a.txt").status_code == 204
    assert (shelf.found("version8"), any(map(default_storage.exists, stored))) == ([], False)


@pytest.mark.parametrize("path", ["a%2F..%2Fb", "a//b", "a/", "a%09b", "x" * 501])
def test_a_bad_path_is_refused(shelf, path):
    assert ok(shelf.api.put(f"{shelf.path}documents/{path}", content="Text"), 400)["errors"][0]["code"] == "bad_path"


def test_meaning_is_added_once_a_model_works(lab, admin, shelf):
    meaning._left_until.clear()
    lab.model.embedder = lambda texts: web.Response(status=500)
    ok(admin.api.patch("search/settings/", json={"provider": "lab", "model": "embed"}))
    shelf.put({"leave.md": "Everyone gets 28 days of vacation.", "cars.md": "Parking is free."})
    answer = ok(admin.api.get(f"{shelf.path}search/", params={"q": "holiday"}))
    assert answer["results"] == [] and "keyword only" in answer["note"]

    lab.model.embedder = lambda texts: [[1, 0] if "holiday" in text or "vacation" in text else [0, 1] for text in texts]
    meaning._left_until.clear()
    tasks.slow_sweep()
    assert eventually(lambda: shelf.found("holiday")) == ["leave.md"]


def test_a_document_that_a_dead_worker_held_is_indexed_once(shelf):
    shelf.put({"a.txt": "Parking is free"})
    Edition.objects.update(is_live=False)
    Document.objects.update(status="queued", worker="dead")
    shelf.indexed()
    assert len(shelf.hits("parking")) == 1


@pytest.mark.parametrize("kind", ["folder", "git"])
def test_a_sync_brings_only_what_has_changed(admin, tmp_path, kind):
    def write(**texts):
        for name, text in texts.items():
            (tmp_path / f"{name}.md").write_text(text) if text else (tmp_path / f"{name}.md").unlink()
        for step in (["init"], ["add", "."], ["commit", "-m", "Edit"]):
            who = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
            subprocess.run(["git", *who, *step], cwd=tmp_path, check=True, capture_output=True)

    (tmp_path / "link.md").symlink_to(__file__)
    (tmp_path / "logo.png").write_bytes(b"\0")
    write(same="Kept", edited="Before", gone="Dropped")
    shelf = Shelf(admin, source=f"file://{tmp_path}" if kind == "git" else str(tmp_path))
    assert shelf.made["trusted"] is False
    eventually(lambda: ok(admin.api.get(shelf.path))["synced_at"])
    before = shelf.put({"own.md": "Uploaded"})
    assert list(before) == ["edited.md", "gone.md", "own.md", "same.md"]

    write(edited="Afterwards", gone="")
    after = shelf.sync()
    assert (list(after), after["same.md"]) == (["edited.md", "own.md", "same.md"], before["same.md"])
    assert shelf.found("before afterwards dropped") == ["edited.md"]

    tmp_path.rename(f"{tmp_path}-moved")
    assert shelf.sync() == after and ok(admin.api.get(shelf.path))["sync_problem"]
    assert ok(admin.api.patch(shelf.path, json={"source": ""}))["trusted"] is False


def test_only_admins_name_a_source_or_groups_or_raise_trust(admin, operator):
    admin.create("groups/", id="hr")
    shelf = Shelf(operator, trusted=False)
    for fields in ({"source": "/srv/docs"}, {"groups": ["hr"]}, {"trusted": True}):
        assert operator.api.patch(shelf.path, json=fields).status_code == 403
    assert ok(operator.api.put(shelf.path, json=shelf.made | {"description": "Ours"}))["description"] == "Ours"
