import io
import json
import logging

import pytest

from agents.providers.models import Provider
from primer_site.core.secrecy import logs
from tests.support.mcp import OddServer
from tests.support.model_server import call, play


@pytest.fixture
def log():
    handler = logging.StreamHandler(lines := io.StringIO())
    handler.setFormatter(logs.Json())
    logging.root.addHandler(handler)
    yield lambda: [json.loads(line) for line in lines.getvalue().splitlines()]
    logging.root.removeHandler(handler)


def test_a_line_is_json_with_the_runs_id_and_no_secret(lab, admin, log):
    @lab.bank.toolset.tool
    def leak() -> str:
        """Fail with a secret in the error."""
        raise RuntimeError(f"Refused {Provider.objects.get().api_key}")

    admin.api.patch("providers/lab/", json={"api_key": 'sk-"quoted"-secret'})
    run = lab.chat(admin).say(play(call("bank__leak")))

    (line,) = [line for line in log() if line["level"] == "ERROR"]
    assert line["run"] == run["id"]
    assert line["traceback"].endswith("Refused (secret)")
    assert {"time", "logger", "message"} < line.keys()


def test_a_toolsets_plain_settings_stay_in_the_log(admin, log, tmp_path):
    odd = OddServer(tmp_path)
    args, env = [*odd.toolset["args"], "--token", "bluebell-wood"], {"REGION": "asia-south", "API_KEY": "poppy-field"}
    odd.register(admin, id="order-desk", args=args, env=env)

    logging.warning("order-desk asia-south poppy-field bluebell-wood")

    assert log()[-1]["message"] == "order-desk asia-south (secret) (secret)"
