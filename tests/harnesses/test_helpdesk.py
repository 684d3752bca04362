"""The example harness from end to end: git, a webhook, search, a subagent, a mail, an approval and a webhook out."""

import json
import shutil

from tests.support.harnesses import EXAMPLES, Folder
from tests.support.hooks import SECRET, deliver, signature
from tests.support.lab import decide, ok
from tests.support.listeners import Listener, Mailbox
from tests.support.model_server import Reply, since_user
from tests.support.waiting import eventually


def helpdesk_model(request):
    """It follows the agents' prompts, and knows of no specialist but the one that the search gives."""
    ticket, later = since_user(request["messages"])
    results = [message["content"] for message in later if message["role"] == "tool"]
    if "route support tickets" not in request["messages"][0]["content"]:
        unlock = ("workspace__write", {"path": "unlock/ada.txt", "content": "Locked out."})
        return Reply("The account of ada is unlocked.") if results else Reply(calls=[unlock])
    if not results:
        return Reply(calls=[("system__search", {"query": ticket.partition(": ")[2], "kind": "agent"})])
    if len(results) == 1:
        best = json.loads(results[0])["results"][0]["id"]
        return Reply(calls=[("system__invoke_agent", {"agent_id": best, "prompt": ticket})])
    return Reply(results[-1])


def test_a_ticket_reaches_a_specialist_and_its_outcome_reaches_a_webhook(lab, admin, operator, nobody, tmp_path):
    lab.model.responder = helpdesk_model
    repository = Folder(shutil.copytree(EXAMPLES / "helpdesk", tmp_path / "helpdesk"))
    repository.commit()
    ok(admin.api.patch(f"users/{operator.user.pk}/", json={"email": "operator@example.com"}))
    with Mailbox() as mailbox, Listener() as receiver:
        admin.create("bridges/", kind="email", url=mailbox.url, sender="primer@example.com", events=["inbox.opened"])
        admin.create("bridges/", kind="webhook", url=receiver.url, secret="out", events=["session.completed"])
        admin.create("harnesses/", source=repository.url, ref="main", parameters={"webhook_secret": SECRET})

        started = ok(deliver(nobody, "ticket", {"user": "ada", "text": "Please unlock my account"}), 202)

        link = mailbox.to("operator@example.com").get_content().splitlines()[1]
        assert "unlock/ada.txt" in operator.browser.get(link).text
        file = f"workspaces/{ok(admin.api.get('sessions/'))['results'][0]['workspace']}/files/unlock/ada.txt"
        assert admin.api.get(file).status_code == 404
        ok(decide(operator, {"id": link.split("/")[-2]}))

        (told,) = eventually(lambda: receiver.requests)

    assert told.headers["X-Hub-Signature-256"] == signature(told.content, "out")
    assert told.json["data"]["id"] == started["session"]
    assert told.json["data"]["output"] == "The account of ada is unlocked."
    assert admin.api.get(file).text == "Locked out."
