import json
import os
import shutil
import subprocess
from ipaddress import ip_address, ip_network
from pathlib import Path

import pytest

from tests.support.stack import program

pytestmark = pytest.mark.services

DEPLOY = Path(__file__).parents[2] / "deploy"
NEEDED = {"PRIMER_SECRET_KEY": "key", "POSTGRES_PASSWORD": "password"}


@pytest.fixture
def environments(tmp_path):
    """What the server and the workers would get. `config` needs no Docker engine."""
    (tmp_path / "deploy").mkdir()
    shutil.copy(DEPLOY / "compose.yaml", tmp_path / "deploy")

    def given(dotenv=None, shell=None):
        if dotenv:
            (tmp_path / "deploy/.env").write_text("".join(f"{name}={value}\n" for name, value in dotenv.items()))
        command = [program("docker-compose"), "-f", "deploy/compose.yaml", "config", "--format", "json"]
        env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path)} | (shell or {})
        services = json.loads(subprocess.check_output(command, cwd=tmp_path, env=env))["services"]
        return [services[name]["environment"] for name in ("web", "worker")]

    return given


def test_every_setting_in_the_env_file_reaches_the_server_and_the_workers(environments):
    settings = NEEDED | {
        "PRIMER_OIDC_ISSUER": "https://id.example.com",
        "PRIMER_OIDC_ROLES": "platform=admin,*=member",
        "PRIMER_DATABASE_URL": "postgres://primer@db.example.com/primer",
        "PRIMER_REDIS_URL": "redis://cache.example.com",
        "PRIMER_TRUSTED_PROXIES": "10.0.0.5",
        "PRIMER_SEARCH_MODEL": "",
        "OTEL_SERVICE_NAME": "agents",
        "HTTPS_PROXY": "http://proxy.example.com",
    }
    for environment in environments(settings | {"PRIMER_DATA_DIR": "/off/the/volume"}):
        assert environment.items() >= (settings | {"PRIMER_DATA_DIR": "/data"}).items()


def test_with_no_env_file_it_finds_its_services_and_trusts_the_hosts_proxy(environments):
    for environment in environments(shell=NEEDED):
        assert environment["PRIMER_DATABASE_URL"] == "postgres://primer:password@postgres/primer"
        trusted = [ip_network(each) for each in environment["PRIMER_TRUSTED_PROXIES"].split(",")]
        assert any(ip_address("172.18.0.1") in network for network in trusted)
