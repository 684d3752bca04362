"""`Idempotency-Key` on every POST of the API. A repeat gets the first request's answer, and does nothing.

The key is claimed by inserting a row. For the actions that a view lists in `atomic_actions`, the claim, the work and
the answer are one transaction, so a crash leaves all or none of them. Any other action may be slow or wait for a
worker, so its claim is committed first. A crash then leaves a claim with no answer, and a repeat is told so.
"""

import asyncio
import hashlib
import json
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from cryptography.fernet import InvalidToken
from django.core.exceptions import RequestDataTooBig
from django.db import IntegrityError, InterfaceError, OperationalError, transaction
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.utils import timezone
from django.utils.crypto import salted_hmac
from rest_framework.authentication import SessionAuthentication
from rest_framework.exceptions import APIException
from rest_framework.request import Request

from primer_site.core.api.errors import DATABASE_AWAY, error_response, outage_behind
from primer_site.core.errors import Refusal, refusing_lost_references
from primer_site.core.models import Submission
from primer_site.core.runtime.event_loop import db, spawn
from primer_site.core.secrets import keyring
from primer_site.core.text import parse_json
from primer_site.core.web.deferred_response import DeferredResponse
from primer_site.core.web.submit_once import KEPT_FOR, POLL_SECONDS, upload_checksums

HEADER = "Idempotency-Key"
REPLAYED = "Idempotent-Replayed"
MAX_KEY_LENGTH = 255
WAIT_SECONDS = 60
KEPT_HEADERS = ("Content-Type", "Content-Disposition", "Location")
REUSED = "This Idempotency-Key came before with another address or body. Use a new key."
UNFINISHED = "The first request with this Idempotency-Key has not been answered. It may or may not have taken effect."
FAILED = "The first request with this Idempotency-Key has just been refused. Send this one again."


def takes_key(view: Any, method: str | None, path: str) -> bool:
    """/v1 and webhooks keep their keys with the run or the firing, as their own protocols need."""
    return method == "POST" and path.startswith("/api/v1/") and getattr(view, "takes_idempotency_key", True)


class IdempotencyKeys:
    """It calls the view, so it must be the last middleware that has a `process_view`."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        return self.get_response(request)

    def process_view(self, request: HttpRequest, view: Any, args: Any, kwargs: Any) -> HttpResponseBase | None:
        key = request.headers.get(HEADER, "").strip()
        if not (key and hasattr(view, "cls") and takes_key(view.cls, request.method, request.path)):
            return None
        try:
            if (client := _client_of(request, view.cls)) is None:
                return None
            if len(key) > MAX_KEY_LENGTH:
                return error_response(400, "max_length", f"An {HEADER} may have {MAX_KEY_LENGTH} characters.")
            claim = Claim(_digest([client, key]), _digest([request.get_full_path(), _content_of(request)]))
            Submission.objects.filter(created_at__lt=timezone.now() - KEPT_FOR).delete()
            work = partial(view, request, *args, **kwargs)
            if getattr(view, "actions", {}).get("post") in getattr(view.cls, "atomic_actions", ()):
                return _in_one_transaction(claim, work)
            return _after_claiming(claim, work)
        except Refusal as refusal:
            return error_response(refusal.status, refusal.code, refusal.detail)
        except (OperationalError, InterfaceError) as error:
            return error_response(*outage_behind(error) or DATABASE_AWAY)


@dataclass(frozen=True)
class Claim:
    digest: str
    request_digest: str

    def take(self) -> bool:
        """On PostgreSQL it waits for a transaction that holds the same key."""
        try:
            with transaction.atomic():
                Submission.objects.create(digest=self.digest, request_digest=self.request_digest)
        except IntegrityError:
            return False
        return True

    def settle(self, response: HttpResponseBase) -> None:
        """A refusal changed nothing, so its key may be used again."""
        row = Submission.objects.filter(digest=self.digest)
        if not isinstance(response, HttpResponse) or 400 <= response.status_code < 500 or response.status_code == 503:
            row.delete()
            return
        if hasattr(response, "render"):
            response.render()
        headers = {name: response[name] for name in KEPT_HEADERS if name in response}
        row.update(status=response.status_code, headers=headers, body=keyring().encrypt(response.content).decode())

    def first_answer(self) -> HttpResponseBase | None:
        """None while the first request is being carried out."""
        first = Submission.objects.filter(digest=self.digest).first()
        if first is None:
            return error_response(409, "key_in_use", FAILED)
        if first.request_digest != self.request_digest:
            return error_response(409, "key_reused", REUSED)
        if first.status is None:
            return None
        with suppress(InvalidToken):
            body = keyring().decrypt(first.body)
            return HttpResponse(body, status=first.status, headers=first.headers | {REPLAYED: "true"})
        return error_response(409, "key_in_use", UNFINISHED)

    async def awaited_answer(self) -> HttpResponseBase:
        deadline = time.monotonic() + WAIT_SECONDS
        while time.monotonic() < deadline:
            await asyncio.sleep(POLL_SECONDS)
            if response := await db(self.first_answer):
                return response
        return error_response(409, "key_in_use", UNFINISHED)

    def answer_to_repeat(self) -> HttpResponseBase:
        return self.first_answer() or DeferredResponse(self.awaited_answer)


@refusing_lost_references()
@transaction.atomic
def _in_one_transaction(claim: Claim, work: Callable[[], HttpResponseBase]) -> HttpResponseBase:
    if not claim.take():
        return claim.answer_to_repeat()
    if (response := work()).status_code >= 400:
        transaction.set_rollback(True)
    else:
        claim.settle(response)
    return response


def _after_claiming(claim: Claim, work: Callable[[], HttpResponseBase]) -> HttpResponseBase:
    if not claim.take():
        return claim.answer_to_repeat()
    if not isinstance(response := work(), DeferredResponse):
        claim.settle(response)
        return response
    produce = response.produce

    async def produce_and_settle() -> HttpResponseBase:
        answer = await produce()
        await db(claim.settle, answer)
        return answer

    # A client that gives up and sends the request again needs the first one's answer.
    response.produce = lambda: asyncio.shield(spawn(produce_and_settle()))
    return response


def _client_of(request: HttpRequest, view: Any) -> tuple[int, str] | None:
    """The user and the token. None if the view will refuse the login."""
    # Not DRF's own check of a session, which would read the body. The view makes that check too.
    by_token = [kind() for kind in view.authentication_classes if kind is not SessionAuthentication]
    try:
        if login := next(filter(None, (each.authenticate(Request(request)) for each in by_token)), None):
            return login[0].pk, login[1].pk
    except APIException:
        return None
    return (request.user.pk, "") if request.user.is_authenticated else None


def _content_of(request: HttpRequest) -> Any:
    """What the body means, which a client may spell differently on its next try."""
    if request.content_type == "multipart/form-data":
        return [sorted(request.POST.lists()), upload_checksums(request)]
    try:
        body = request.body
    except RequestDataTooBig:
        return _checksum_of_large_body(request)
    try:
        return parse_json(body or b"{}")
    except ValueError:
        return body.hex()


def _checksum_of_large_body(request: HttpRequest) -> str:
    """The view may take more than Django's limit, as for an OpenAPI spec. It refuses what it does not take."""
    # Django has no public way to read a body twice without holding it in memory.
    body: Any = request._stream
    body.seek(0)
    checksum = hashlib.file_digest(body, "sha256").hexdigest()
    body.seek(0)
    return checksum


def _digest(value: Any) -> str:
    """With a key, since a body may hold a secret."""
    return salted_hmac("primer.idempotency", json.dumps(value, sort_keys=True), algorithm="sha256").hexdigest()
