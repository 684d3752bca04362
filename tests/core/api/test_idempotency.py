from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from django.db import OperationalError
from django.utils import timezone

from agents.workspaces.models import Workspace
from primer_site.core.accounts.tokens import issue_token
from primer_site.core.api.idempotency import Claim
from primer_site.core.models import Submission
from sessions.models import Session
from tests.support.lab import ok
from tests.support.repositories import make_repository

START = {"agent": "helper", "input": "Only for me"}


def post(client, path, key, body=None, **headers):
    return client.post(path, json=body, headers={"Idempotency-Key": key} | headers)


def test_requests_at_once_do_the_work_once(lab, admin, tmp_path):
    chat = lab.chat(admin)
    admin.create("repositories/", id="app", url=str(make_repository(tmp_path, {"a": "a"})))
    admin.create("triggers/", id="hook", kind="webhook", secret="s", **START)
    requests = {"sessions/": START, f"{chat.path}messages/": {"content": "Hi"}, "triggers/hook/fire/": {}}
    for path, body in (requests | {"workspaces/": {"repository": "app"}}).items():
        with ThreadPoolExecutor(4) as pool:
            answers = list(pool.map(post, *zip(*[(admin.api, path, path, body)] * 4, strict=True)))
        assert len({(answer.status_code, answer.text) for answer in answers if answer.raise_for_status()}) == 1
        assert sum("Idempotent-Replayed" in answer.headers for answer in answers) == 3
    assert (Session.objects.count(), chat.contents("user"), Workspace.objects.count()) == (2, ["Hi"], 3)
    assert "Only for me" not in str(list(Submission.objects.values()))

    uploads = [
        admin.api.post(f"{chat.path}attachments/", files={"file": ("a.txt", text)}, headers={"Idempotency-Key": "file"})
        for text in (b"a", b"a", b"b")
    ]
    assert (ok(uploads[0], 201), uploads[2].status_code) == (ok(uploads[1], 201), 409)


def test_a_key_is_one_clients_for_one_request_and_a_day(lab, member, operator, monkeypatch):
    lab.agent()
    assert post(member.api, "sessions/", "k", {"agent": "nobody", "input": "Hi"}).status_code == 400
    first = ok(post(member.api, "sessions/", "k", START), 201)
    assert ok(post(member.api, "sessions/", "k", dict(reversed(START.items()))), 201) == first
    for path, body in [("sessions/", START | {"input": "Other"}), ("chats/", START)]:
        assert ok(post(member.api, path, "k", body), 409)["errors"][0]["code"] == "key_reused"
    assert post(member.api, "sessions/", "k" * 256, START).status_code == 400
    assert post(member.api, "sessions/", "k", START, Authorization="Bearer wrong").status_code == 401

    limited = issue_token(member.user, "shop", None, agents=["helper"])
    others = [
        post(operator.api, "sessions/", "k", START),
        post(member.api, "sessions/", "k", START, Authorization=f"Bearer {limited}"),
    ]
    others += [post(member.browser, "/api/v1/sessions/", "k", START) for _ in range(2)]
    Submission.objects.update(created_at=timezone.now() - timedelta(hours=25))
    others.append(post(member.api, "sessions/", "k", START))
    assert len({first["id"], *(ok(answer, 201)["id"] for answer in others)}) == Session.objects.count() == 5

    def fail(*arguments):
        raise OperationalError("The database went away.")

    with monkeypatch.context() as patch:
        patch.setattr(Claim, "settle", fail)
        assert (post(member.api, "sessions/", "new", START).status_code, Session.objects.count()) == (503, 5)
    assert (post(member.api, "sessions/", "new", START).status_code, Session.objects.count()) == (201, 6)


def test_a_key_leaves_the_limit_of_size_to_the_route(admin, server, settings):
    settings.DATA_UPLOAD_MAX_MEMORY_SIZE = 1_000
    spec = {"openapi": "3.0.0", "paths": {"/a": {"get": {"summary": "x" * 1_000}}}}

    toolset = {"kind": "openapi", "spec": spec, "base_url": server}
    first, repeat, other = (post(admin.api, "toolsets/", "one", toolset | {"id": name}) for name in "aab")
    assert (first.status_code, repeat.json(), other.status_code) == (201, first.json(), 409)
    assert post(admin.api, "groups/", "two", {"description": "x" * 1_000}).status_code == 413
