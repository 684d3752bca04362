"""A file changes only once the change is on record."""

import os

import pytest
from django.db import OperationalError, connections

from agents.workspaces.models import FileChange


@pytest.fixture(params=["insert", "commit"])
def break_database(request, monkeypatch):
    """A lock fails the insert, and a full disk the commit."""
    wrapper, save = type(connections["default"]), FileChange.save
    commit = wrapper.commit

    def failing_save(change, **options):
        if request.param == "insert" or not connections["default"].in_atomic_block:
            raise OperationalError("The database cannot write.")
        save(change, **options)
        connections["default"].is_doomed = True

    def failing_commit(connection):
        if connection.__dict__.pop("is_doomed", False):
            raise OperationalError("The database cannot write.")
        commit(connection)

    return lambda: (
        monkeypatch.setattr(FileChange, "save", failing_save),
        monkeypatch.setattr(wrapper, "commit", failing_commit),
    )


def contents(folder):
    return {str(path.relative_to(folder)): path.is_file() and path.read_text() for path in folder.rglob("*")}


def test_nothing_changes_while_the_database_cannot_write(break_database, workspace, member, folder, tools):
    tools.ok("write", path="in/a", content="old")
    before, files = contents(folder), f"workspaces/{workspace.id}/files"
    break_database()

    answers = [
        member.api.put(f"{files}/in/a", content=b"new"),
        member.api.put(f"{files}/new/folder/b", content=b"new"),
        member.api.delete(f"{files}/in/a"),
        member.browser.post(f"/workspaces/{workspace.id}/delete-file/?path=in"),
    ]

    assert contents(folder) == before
    assert [answer.status_code for answer in answers] == [503] * 4
    assert "nothing was changed" in tools.error("write", path="in/a", content="new")
    assert "nothing was changed" in tools.error("edit", path="in/a", old="old", new="new")
    assert contents(folder) == before
    assert workspace.changes.count() == 1


def test_a_change_that_the_disk_refuses_leaves_no_record(workspace, member, folder, monkeypatch):
    def refuse(*names, **folders):
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr(os, "rename", refuse)
    assert member.api.put(f"workspaces/{workspace.id}/files/a", content=b"new").status_code == 400
    assert (contents(folder), workspace.changes.count()) == ({}, 0)
    assert member.api.get(f"workspaces/{workspace.id}/").json()["used_bytes"] == 0
