"""The generator needs an older typer than primer's, so uv runs it in an environment of its own."""

import subprocess
from importlib import import_module

import pytest

from primer_site.core.accounts.tokens import issue_token
from tests.support.model_server import call, play

GENERATOR = "openapi-python-client@0.29.1"


@pytest.mark.slow
def test_a_generated_client_runs_a_chat_with_an_approval(lab, member, operator, tmp_path, monkeypatch):
    (tmp_path / "schema.json").write_bytes(member.api.get("schema/?format=json").content)
    (tmp_path / "config.yaml").write_text("post_hooks: []")
    options = ["--path", "schema.json", "--config", "config.yaml", "--meta", "none", "--fail-on-warning"]
    command = ["uv", "tool", "run", GENERATOR, "generate", *options, "--output-path", "primer_client"]
    generated = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert generated.returncode == 0, generated.stdout + generated.stderr
    monkeypatch.syspath_prepend(tmp_path)
    package, models = import_module("primer_client"), import_module("primer_client.models")

    def ask(token, operation, *arguments, **options):
        endpoint = import_module(f"primer_client.api.{operation.partition('_')[0]}.{operation}")
        settings = {"raise_on_unexpected_status": True, "verify_ssl": False, "httpx_args": {"trust_env": False}}
        with package.AuthenticatedClient(member.server, token, **settings) as client:
            return endpoint.sync(*arguments, client=client, **options)

    lab.agent()
    lab.policy()
    backend = issue_token(member.user, "shop", None, agents=["helper"])
    chat = ask(backend, "chats_create", body=models.ChatRequest(agent="helper"))
    message = models.ChatSendRequest(content=play(call("bank__pay", amount=5), "Paid."))
    sent, again = (ask(backend, "chats_messages_create", chat.id, body=message, idempotency_key="1") for _ in range(2))
    assert (again.message.seq, ask(backend, "runs_retrieve", sent.run.id, wait=30).status) == (1, "parked")

    (item,) = ask(operator.token, "inbox_list", status=models.InboxListStatus.OPEN).results
    approval = models.DecisionRequest(decision=models.DecisionRequestDecision.APPROVE)
    assert ask(backend, "inbox_decide_create", item.id, body=approval).errors[0].code == "permission_denied"
    assert (item.arguments, lab.bank.ran) == ({"amount": 5}, [])
    assert ask(operator.token, "inbox_decide_create", item.id, body=approval).status == "approved"
    assert ask(backend, "runs_retrieve", sent.run.id, wait=30).output == "Paid."
    roles = [each.role for each in ask(backend, "chats_messages_list", chat.id).results]
    assert (roles, lab.bank.ran) == (["user", "assistant", "tool", "assistant"], [("pay", 5)])
