import pytest

from tests.support.stack import Stack
from tests.support.waiting import eventually

pytestmark = pytest.mark.services


def test_no_server_outlives_a_worker_that_is_killed_or_stopped(odd):
    with Stack(workers=0) as stack:
        odd.script(is_stubborn=True).register(stack.admin)
        assert len(odd.living()) == 2
        stack.server.restart()
        eventually(lambda: not odd.living())

        stack.admin.api.post("toolsets/odd/refresh/")
        assert len(odd.living()) == 2
        stack.server.terminate()
        assert stack.server.exit_status() == 0
        eventually(lambda: not odd.living())
