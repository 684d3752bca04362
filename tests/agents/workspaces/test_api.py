import os
import re

from agents.workspaces.models import Workspace, create_workspace
from primer_site.core.definitions.base import users_of


def test_a_workspace_is_created_with_or_without_an_id(member):
    assert re.fullmatch("workspace-[0-9a-f]{8}", member.create("workspaces/")["id"])
    assert member.create("workspaces/", id="notes")["owner"] == "member"
    assert member.api.post("workspaces/", json={"id": "notes"}).status_code == 400
    assert member.api.post("workspaces/", json={"id": "../up"}).status_code == 400
    assert len(member.api.get("workspaces/").json()["results"]) == 2


def test_only_its_owner_sees_a_workspace_unless_it_is_shared(workspace, member, admin, operator, make_person, nobody):
    member.api.put(f"workspaces/{workspace.id}/files/a", content=b"mine")
    for route in ("", "files/", "files/a", "changes/"):
        assert operator.api.get(f"workspaces/{workspace.id}/{route}").status_code == 404
        assert admin.api.get(f"workspaces/{workspace.id}/{route}").status_code == (404 if route else 200)
        assert nobody.get(f"/api/v1/workspaces/{workspace.id}/{route}").status_code == 401
    assert admin.api.put(f"workspaces/{workspace.id}/files/a", content=b"x").status_code == 404
    shared = create_workspace(member.user, shared_with_operators=True)
    assert [row["id"] for row in operator.api.get("workspaces/").json()["results"]] == [shared.id]
    assert make_person("other").api.get("workspaces/").json()["results"] == []


def test_only_an_admin_allows_the_network(workspace, operator, member, admin):
    assert operator.api.post("workspaces/", json={"network_allowed": True}).status_code == 403
    assert member.api.patch(f"workspaces/{workspace.id}/", json={"network_allowed": True}).status_code == 403
    assert admin.create("workspaces/", network_allowed=True)["network_allowed"]
    admin.browser.post(f"/admin/workspaces/workspace/{workspace.id}/change/", data={"network_allowed": "on"})
    assert member.api.get(f"workspaces/{workspace.id}/").json()["network_allowed"]


def test_any_bytes_come_back_as_they_were_put(workspace, member):
    url, content = f"workspaces/{workspace.id}/files/data/é 1.json", os.urandom(5 * 2**20)
    assert member.api.put(url, content=b"").status_code == 201
    assert member.api.get(url).content == b""
    assert member.api.put(url, content=content, headers={"Content-Type": "application/json"}).status_code == 200
    assert member.api.get(url, headers={"Accept": "application/octet-stream"}).content == content
    assert member.browser.put(f"/api/v1/{url}", content=iter([b"a=", b"b"])).status_code == 200
    [entry] = member.api.get(f"workspaces/{workspace.id}/files/data/").json()["results"]
    assert (entry["path"], entry["size"]) == ("data/é 1.json", 3)
    assert member.api.delete(url).status_code == 204
    assert member.api.get(url).status_code == 404
    changes = member.api.get(f"workspaces/{workspace.id}/changes/").json()["results"]
    assert [change["action"] for change in changes] == ["deleted", "changed", "changed", "created"]


def test_a_stored_page_is_only_ever_a_download(workspace, member, folder):
    (folder / "page.html").write_text("<script>alert(1)</script>")
    base = f"/workspaces/{workspace.id}"
    for url in (f"/api/v1{base}/files/page.html", f"{base}/download/?path=page.html"):
        headers = member.browser.get(url).headers
        assert headers["Content-Type"] == "application/octet-stream"
        assert headers["Content-Disposition"] == 'attachment; filename="page.html"'
        assert headers["X-Content-Type-Options"] == "nosniff"
        assert "sandbox" in headers["Content-Security-Policy"]


def test_a_file_past_the_limit_is_refused_and_the_old_one_stays(workspace, member, folder):
    (folder / "a").write_text("old")
    response = member.api.put(f"workspaces/{workspace.id}/files/a", content=bytes(32 * 2**20 + 1))
    assert response.status_code == 413
    assert (folder / "a").read_text() == "old"


def test_no_route_leads_outside(workspace, member, folder, outside):
    (folder / "link").symlink_to(outside)
    base = f"workspaces/{workspace.id}/files"
    for path in ("link/private.txt", os.path.relpath(outside / "private.txt", folder).replace("/", "%2F")):
        for method in ("GET", "PUT", "DELETE"):
            assert member.api.request(method, f"{base}/{path}").json()["errors"][0]["code"] == "outside"
    assert member.api.delete(f"{base}/link").status_code == 204


def test_deleting_is_refused_while_in_use_and_then_erases_the_files(workspace, member, folder, outside, monkeypatch):
    (folder / "link").symlink_to(outside)
    with monkeypatch.context() as patch:
        patch.setitem(users_of.entries, Workspace, [lambda _: ["session s1"]])
        refused = member.api.delete(f"workspaces/{workspace.id}/")
    assert refused.status_code == 409 and "session s1" in refused.text
    assert folder.exists()
    assert member.api.delete(f"workspaces/{workspace.id}/").status_code == 204
    assert not workspace.storage.exists()


def test_an_admin_changes_the_settings_of_any_workspace_and_nothing_else(workspace, admin, member, lab):
    url = f"workspaces/{workspace.id}/"
    assert [row["id"] for row in admin.api.get("workspaces/").json()["results"]] == [workspace.id]

    changed = admin.api.patch(
        url, json={"network_allowed": True, "shared_with_operators": True, "owner": "admin"}
    ).json()

    assert (changed["network_allowed"], changed["shared_with_operators"], changed["owner"]) == (True, False, "member")
    assert admin.api.delete(url).status_code == 403
    session = {"agent": lab.agent().id, "input": "Read it all", "workspace": workspace.id}
    assert admin.api.post("sessions/", json=session).status_code == 400


def test_a_folder_with_files_is_deleted_only_when_that_is_asked(workspace, member, folder, tools):
    tools.ok("write", path="src/a", content="text")
    url = f"workspaces/{workspace.id}/files/src"
    refused = member.api.delete(url)
    assert refused.status_code == 400 and "1 file" in refused.text and "recursive" in refused.text
    assert member.api.delete(url, params={"recursive": "true"}).status_code == 204
    assert list(folder.iterdir()) == []
