import subprocess

import pytest

from tests.support.stack import PRIMER, Stack


@pytest.mark.slow
def test_a_second_embedded_server_refuses_and_names_the_first():
    with Stack(workers=0) as stack:
        second = subprocess.run(
            [*PRIMER, "serve", "--port", "0"], env=stack.env, text=True, capture_output=True, timeout=30
        )

        assert second.returncode == 1
        assert f"process {stack.server.pid}" in second.stderr and stack.url in second.stderr
        assert "Traceback" not in second.stderr
        # A server that was killed leaves nothing in the way of the next.
        stack.server.restart()
