import os
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from tests.support.lab import Conversation
from tests.support.stack import Process, Stack, free_port, program

pytestmark = pytest.mark.services

MANAGE = Path(__file__).parents[2] / "manage.py"
SHOW_TIMEOUT = "print(*connection.cursor().execute('SHOW idle_in_transaction_session_timeout').fetchone())"


class BehindPgBouncer(Stack):
    """On PgBouncer's default settings, which include session mode."""

    def new_server(self, number):
        port, settings = free_port(), self.folder / "pgbouncer.ini"
        settings.write_text(
            f"[databases]\npostgres = host=127.0.0.1 port={urlsplit(self.postgres.url).port} user=postgres\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n"
        )
        # It refuses to run as root.
        user = {"user": "postgres"} if os.geteuid() == 0 else {}
        self.own(Process([program("pgbouncer"), settings], self.folder / "pgbouncer.log", "process up", **user)).start()
        self.env["PRIMER_DATABASE_URL"] = f"postgres://postgres@127.0.0.1:{port}/postgres"
        return super().new_server(number)


def idle_timeout(env):
    shell = [sys.executable, MANAGE, "shell", "-v0", "-c", f"from django.db import connection; {SHOW_TIMEOUT}"]
    return subprocess.run(shell, env=env, text=True, stdout=subprocess.PIPE, check=True).stdout.strip()


def test_an_install_migrates_answers_and_backs_up_through_it(model_server):
    with BehindPgBouncer(workers=1) as stack:
        admin, models = stack.admin, [{"name": "fake", "context_window": 100_000}]
        admin.create("providers/", id="lab", kind="openai_compatible", base_url=model_server.url, models=models)
        admin.create("agents/", id="helper", provider="lab", model="fake")
        chat = Conversation(admin, "chats", admin.create("chats/", agent="helper")["id"])

        assert chat.say("Hello")["output"] == "ok"
        # The next worker gets connections on which this one has prepared statements.
        stack.workers[0].restart()
        assert chat.say("Again")["output"] == "ok"
        assert "Wrote" in stack.primer("backup", stack.folder / "backup.tar.gz")
        assert idle_timeout(stack.env) == "5s"
        own_choice = f"{stack.postgres.url}?options=-c%20idle_in_transaction_session_timeout%3D9000"
        assert idle_timeout(stack.env | {"PRIMER_DATABASE_URL": own_choice}) == "9s"
