import pytest

from agents.workspaces.models import create_workspace
from primer_site.core.runtime import event_loop
from tests.toolsets.calling import dispatch
from toolsets.contract import CallContext


class Tools:
    """Calls the workspace tools as the turn loop does."""

    def __init__(self, workspace_id, run_id="run-1"):
        self.context = CallContext("call-1", run_id, "transcript-1", "coder", "member", workspace_id)

    def start(self, name, **arguments):
        return event_loop.submit(dispatch(f"workspace__{name}", arguments, self.context))

    def call(self, name, **arguments):
        return self.start(name, **arguments).result(timeout=60)

    def ok(self, name, **arguments):
        result = self.call(name, **arguments)
        assert not result.is_error, result.text
        return result.text

    def error(self, name, **arguments):
        result = self.call(name, **arguments)
        assert result.is_error, result.text
        assert not result.text.startswith("The tool failed with")
        return result.text


@pytest.fixture
def workspace(member):
    return create_workspace(member.user)


@pytest.fixture
def folder(workspace):
    return workspace.folder()


@pytest.fixture
def tools(workspace):
    return Tools(workspace.id)


@pytest.fixture
def outside(tmp_path):
    """A folder that no workspace may reach. The test fails if it was changed."""
    (tmp_path / "private.txt").write_text("top secret")
    yield tmp_path
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"private.txt": "top secret"}
