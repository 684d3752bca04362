import os

from tests.agents.workspaces.conftest import Tools
from tests.console.pages import parse, texts

EMBEDDED = {"HX-Request": "true"}


def test_a_member_creates_a_workspace_but_cannot_give_it_the_network(member):
    response = member.browser.post("/workspaces/_new/", data={"id": "notes", "network_allowed": "on"})
    assert response.headers["Location"] == "/workspaces/notes/"
    assert texts(member.browser.get("/workspaces/?q=not"), "tbody td")[:3] == ["notes", "member", "None"]


def test_another_user_gets_none_of_its_pages(workspace, operator):
    for page in ("", "changes/", "download/?path=a", "upload/", "delete-file/", "delete/"):
        assert operator.browser.get(f"/workspaces/{workspace.id}/{page}").status_code == 404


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


def test_an_admin_allows_the_network_in_a_members_workspace_and_sees_no_file(workspace, admin, member, tools):
    tools.ok("write", path="diary", content="Dear reader")
    base = workspace.get_absolute_url()
    assert parse(admin.browser.get("/workspaces/?q=member")).select_one("tbody a")["href"] == base
    for address in (base, f"{base}?path=diary"):
        page = admin.browser.get(address)
        assert texts(page, ".page-header .button") == ["Edit"]
        assert "diary" not in texts(page, "main")[0] and "Dear reader" not in page.text

    admin.browser.post(f"{base}edit/", data={"network_allowed": "on"})

    assert member.api.get(f"workspaces/{workspace.id}/").json()["network_allowed"]
    for page in ("changes/", "download/?path=diary", "upload/", "delete-file/?path=diary", "delete/"):
        assert admin.browser.get(base + page).status_code == 404


def test_deleting_a_folder_says_how_many_files_go(workspace, member, folder, outside):
    (folder / "src/deep").mkdir(parents=True)
    for name in ("src/a", "src/deep/b", "kept"):
        (folder / name).write_text("text")
    (folder / "src/link").symlink_to(outside)
    (folder / "src/deep").chmod(0o500)
    url = f"/workspaces/{workspace.id}/delete-file/"

    assert "3 files" in member.browser.get(url, params={"path": "src"}).text
    assert member.browser.post(url, params={"path": "src"}).status_code == 302

    assert [path.name for path in workspace.storage.rglob("*") if path.name != "lock"] == ["files", "kept"]
    assert texts(member.browser.get(f"/workspaces/{workspace.id}/changes/"), "del") == [
        "src/a",
        "src/deep/b",
        "src/link",
    ]
    for top in ("", ".", "/workspace"):
        assert "Delete the workspace" in member.browser.post(url, params={"path": top}).text
    assert (folder / "kept").exists()
