import subprocess

import pytest

from tests.support.stack import PRIMER, Stack

pytestmark = pytest.mark.services


@pytest.mark.parametrize("workers", [0, 1])
def test_the_exit_code_says_whether_the_checks_passed_and_no_server_is_needed(model_server, workers):
    with Stack(workers=workers) as stack:

        def check(agent):
            return subprocess.run([*PRIMER, "check", agent], env=stack.env, text=True, capture_output=True)

        admin, models = stack.admin, [{"name": "fake", "context_window": 10_000}]
        admin.create("providers/", id="lab", kind="openai_compatible", base_url=model_server.url, models=models)
        admin.create("agents/", id="helper", provider="lab", model="fake")
        hello = [{"role": "user", "content": "Hello"}]
        admin.create("checks/", id="greets", agent="helper", messages=hello, conditions=["output == 'Hi'"])
        stack.server.kill()

        model_server.will("Hi", "Go away")
        passed, failed, absent = check("helper"), check("helper"), check("nobody")
        assert (passed.returncode, passed.stdout, passed.stderr) == (0, "passed  greets\n1 passed, 0 failed\n", "")
        assert (failed.returncode, failed.stdout.splitlines()[1]) == (1, "    This does not hold: output == 'Hi'")
        assert (absent.returncode, absent.stderr.splitlines()[-1]) == (2, "Error: There is no agent nobody.")
