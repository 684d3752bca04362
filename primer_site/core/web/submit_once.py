"""A form is carried out once, however often it is sent.

`{% csrf_token %}` gives each rendered form an idempotency key. A request with the same key and the same fields as one
that succeeded is sent to where that one led. A request without a key is carried out as it comes.
"""

import asyncio
import hashlib
import time
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from django.db import IntegrityError, transaction
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.utils import timezone
from django.utils.crypto import salted_hmac

from primer_site.core.models import Submission
from primer_site.core.runtime.event_loop import db, spawn
from primer_site.core.web.deferred_response import DeferredResponse

# The name of the hidden input.
KEY = "submission"
KEPT_FOR = timedelta(days=1)
WAIT_SECONDS = 120
POLL_SECONDS = 0.05
REDIRECT_HEADERS = ("Location", "HX-Redirect", "HX-Refresh")
UNFINISHED = "This form has already been sent, and how that ended is not known. Reload the page to see."


def if_repeated(response: HttpResponse, instead: HttpResponse) -> HttpResponse:
    """For a success that is no redirect. `instead` is the redirect that a repeat of the request gets."""
    response.if_repeated = instead  # type: ignore[attr-defined]
    return response


class SubmitOnce:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        response = self.get_response(request)
        if digest := getattr(request, "claimed_submission", ""):
            if isinstance(response, DeferredResponse):
                _finish_later(digest, response)
            else:
                _finish(digest, response)
        return response

    def process_view(self, request: HttpRequest, view: Any, *arguments: Any) -> HttpResponse | None:
        # The API and webhooks read their own bodies, and have idempotency keys of their own.
        if request.method != "POST" or getattr(view, "csrf_exempt", False):
            return None
        if not (request.POST.get(KEY) and request.user.is_authenticated):
            return None
        digest, address = _digest_of(request), request.get_full_path()
        if _claim(digest):
            request.claimed_submission = digest  # type: ignore[attr-defined]
            return None
        return _outcome(digest, address) or DeferredResponse(lambda: _awaited_outcome(digest, address))


def _digest_of(request: HttpRequest) -> str:
    """With a key, since the fields may hold a password."""
    fields = sorted(pair for pair in request.POST.lists() if pair[0] != "csrfmiddlewaretoken")
    what = (request.user.pk, request.get_full_path(), fields, upload_checksums(request))
    return salted_hmac("primer.submissions", repr(what), algorithm="sha256").hexdigest()


def upload_checksums(request: HttpRequest) -> list[tuple[str, str | None, str]]:
    return [(name, file.name, _checksum(file)) for name in request.FILES for file in request.FILES.getlist(name)]


def _checksum(file: Any) -> str:
    checksum = hashlib.sha256()
    for chunk in file.chunks():
        checksum.update(chunk)
    file.seek(0)
    return checksum.hexdigest()


def _claim(digest: str) -> bool:
    try:
        with transaction.atomic():
            Submission.objects.create(digest=digest)
            Submission.objects.filter(created_at__lt=timezone.now() - KEPT_FOR).delete()
    except IntegrityError:
        return False
    return True


def _finish(digest: str, response: HttpResponseBase | None) -> None:
    """A success ends in a redirect. After anything else, the same request may be tried again."""
    response = getattr(response, "if_repeated", response)
    row = Submission.objects.filter(digest=digest)
    if response and (headers := {name: response[name] for name in REDIRECT_HEADERS if name in response}):
        row.update(status=response.status_code, headers=headers)
    else:
        row.delete()


def _finish_later(digest: str, late: DeferredResponse) -> None:
    produce = late.produce

    async def produce_and_finish() -> HttpResponseBase:
        response = None
        try:
            response = await produce()
            return response
        finally:
            await db(_finish, digest, response)

    # A browser hangs up on the first request as it sends the second, which needs the first one's outcome.
    late.produce = lambda: asyncio.shield(spawn(produce_and_finish()))


def _outcome(digest: str, address: str) -> HttpResponse | None:
    """None while the first request is still being carried out."""
    first = Submission.objects.filter(digest=digest).first()
    if first is None:
        # It changed nothing, so this one is asked to post again and gets an answer of its own.
        return HttpResponseRedirect(address, preserve_request=True)
    return HttpResponse(status=first.status, headers=first.headers) if first.status else None


async def _awaited_outcome(digest: str, address: str) -> HttpResponse:
    deadline = time.monotonic() + WAIT_SECONDS
    while time.monotonic() < deadline:
        await asyncio.sleep(POLL_SECONDS)
        if response := await db(_outcome, digest, address):
            return response
    return HttpResponse(UNFINISHED, "text/plain; charset=utf-8", 409)
