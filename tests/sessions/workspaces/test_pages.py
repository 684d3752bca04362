import os

from tests.console.pages import parse, texts
from tests.sessions.workspaces.conftest import Tools

EMBEDDED = {"HX-Request": "true"}


def test_a_member_creates_a_workspace_but_cannot_give_it_the_network(member):
    response = member.browser.post("/workspaces/_new/", data={"id": "notes", "network_allowed": "on"})
    assert response.headers["Location"] == "/workspaces/notes/"
    assert texts(member.browser.get("/workspaces/?q=not"), "tbody td")[:3] == ["notes", "member", "None"]


def test_another_user_gets_none_of_its_pages(workspace, admin):
    for page in ("", "changes/", "download/?path=a", "upload/", "delete-file/", "edit/", "delete/"):
        assert admin.browser.get(f"/workspaces/{workspace.id}/{page}").status_code == 404


def test_files_are_uploaded_into_a_folder(workspace, member, folder):
    url = f"/workspaces/{workspace.id}/upload/"
    member.browser.post(url, data={"path": "in"}, files=[("uploads", ("a.txt", b"a\r\n")), ("uploads", ("b", b""))])
    assert {path.name: path.read_bytes() for path in (folder / "in").iterdir()} == {"a.txt": b"a\r\n", "b": b""}
    assert "leads outside" in member.browser.post(url, data={"path": ".."}, files={"uploads": ("a", b"")}).text
    assert "required" in member.browser.post(url, data={"path": ""}).text


def test_names_and_contents_stay_text(workspace, member, folder):
    (folder / "<b>&#.html").write_text("<script>alert(1)</script>")
    (folder / os.fsdecode(b"caf\xe9")).touch()
    listed = member.browser.get(workspace.get_absolute_url())
    assert texts(listed, ".file-name") == ["<b>&#.html", "caf\ufffd"]
    viewed = member.browser.get(parse(listed).select_one(".file-name")["href"])
    assert texts(viewed, ".file-text pre") == ["<script>alert(1)</script>"]


def test_an_embedded_folder_is_searched_and_paged(workspace, member, folder):
    for number in range(120):
        (folder / f"{number:03}").touch()
    url = workspace.get_absolute_url()
    first = member.browser.get(url, headers=EMBEDDED)
    assert not parse(first).select("main")
    assert len(texts(member.browser.get(parse(first).select_one("[rel=next]")["href"]), ".file-name")) == 20
    assert texts(member.browser.get(f"{url}?q=099"), ".file-name") == ["099"]


def test_changes_show_as_diffs_and_can_be_narrowed_to_a_run(workspace, member, tools):
    tools.ok("write", path="a", content="one\ntwo\n")
    Tools(workspace.id, "run-2").ok("edit", path="a", old="two", new="<i>2</i>")
    url = f"/workspaces/{workspace.id}/changes/"
    assert texts(member.browser.get(url), "ins") == ["<i>2</i>", "one", "two"]
    assert texts(member.browser.get(f"{url}?run_id=run-2", headers=EMBEDDED), "del, ins") == ["two", "<i>2</i>"]
