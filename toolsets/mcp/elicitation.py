"""A server's questions during a call. Up to 2025 it sends a request of its own, and from 2026 it returns them."""

import asyncio
import json
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from primer_site.core.text import storable
from toolsets.contract import CallContext, Form, NeedsInput, Result
from toolsets.servers.server import Server

MAX_FORMS = 10
MAX_FIELDS = 50
MAX_FORM_LENGTH = 50_000
MAX_STATE_LENGTH = 1_000_000
FIELD_TYPES = ("string", "number", "integer", "boolean", "array")


# The toolsets whose server has sent this worker a question that did not say which call it belonged to.
needing_one_call_at_a_time: set[str] = set()


class Unanswerable(Exception):
    """Its text ends the sentence "The server asked for …"."""


@dataclass(eq=False)
class CallInFlight:
    context: CallContext
    timeout: asyncio.Timeout | None = None
    open_forms: int = 0
    seconds_left: float = 0

    async def ask(self, form: Form) -> dict[str, Any]:
        """The time that a person takes does not count against the call's timeout."""
        assert self.timeout
        now = asyncio.get_running_loop().time
        if self.timeout.expired():
            return {"action": "cancel"}
        if (deadline := self.timeout.when()) is not None:
            self.seconds_left = deadline - now()
            self.timeout.reschedule(None)
        self.open_forms += 1
        try:
            return await self.context.ask(form)
        finally:
            self.open_forms -= 1
            if self.timeout and not self.open_forms:
                self.timeout.reschedule(now() + self.seconds_left)


# Over streamable HTTP, a question comes on its call's own response, and the SDK carries this to it.
_current: ContextVar[CallInFlight | None] = ContextVar("mcp_call", default=None)


def came_with_its_call() -> bool:
    """Whether the question in hand came on its call's own response."""
    return _current.get() is not None


class CallsInFlight:
    """The calls on one connection. A question must never reach a user whose call did not raise it."""

    def __init__(self) -> None:
        self._calls: list[CallInFlight] = []
        # The transcripts of calls that were given up, which the server may still be working on.
        self._abandoned: set[str] = set()

    @contextmanager
    def holding(self, context: CallContext, timeout: asyncio.Timeout) -> Iterator[None]:
        self._calls.append(call := CallInFlight(context, timeout))
        token = _current.set(call)
        try:
            yield
        except asyncio.CancelledError:
            self._abandoned.add(context.transcript_id)
            raise
        finally:
            _current.reset(token)
            self._calls.remove(call)
            call.timeout = None

    @property
    def has_abandoned(self) -> bool:
        return bool(self._abandoned)

    def asker(self) -> CallInFlight | None:
        """The call that a question belongs to, or None if that cannot be told."""
        if call := _current.get():
            return call if call in self._calls else None
        conversations = self._abandoned.union(call.context.transcript_id for call in self._calls)
        if self._calls and len(conversations) == 1:
            return min(self._calls, key=lambda call: call.open_forms)
        return None


def form_of(params: Any, server: Server) -> Form:
    """Raises Unanswerable."""
    if not isinstance(params, dict) or len(json.dumps(params)) > MAX_FORM_LENGTH:
        raise Unanswerable(f"a form that cannot be read, or is longer than {MAX_FORM_LENGTH:,} characters")
    message = storable(server.scrub(str(params.get("message", ""))))
    match params:
        case {"mode": "url", "url": str(url)}:
            if not url.lower().startswith(("https://", "http://")) or not url.isprintable():
                raise Unanswerable("a visit to an address that is not http or https")
            return Form(message, url=server.scrub(url))
        case {"requestedSchema": dict(schema)} if isinstance(fields := schema.get("properties", {}), dict):
            if len(fields) <= MAX_FIELDS and all(map(_is_flat, fields.values())):
                required = schema["required"] if isinstance(schema.get("required"), list) else []
                shape = {"type": "object", "properties": fields, "required": [n for n in fields if n in required]}
                return Form(message, storable(server.scrub_schema(shape)))
    raise Unanswerable(f"a form that is not a flat list of at most {MAX_FIELDS} fields")


def _is_flat(field: Any) -> bool:
    return isinstance(field, dict) and field.get("type", "string") in FIELD_TYPES


def input_wanted(result: dict[str, Any], server: Server) -> NeedsInput | Result:
    """For a result of the type `input_required`. With no forms, the server only asks to be called again."""
    requests, state = result.get("inputRequests") or {}, result.get("requestState")
    try:
        if not isinstance(requests, dict) or len(requests) > MAX_FORMS:
            raise Unanswerable(f"more than {MAX_FORMS} things at once")
        if state is not None and not (isinstance(state, str) and len(state) <= MAX_STATE_LENGTH):
            raise Unanswerable("its state back, which is not a text of a size that primer keeps")
        return NeedsInput({key: _requested_form(request, server) for key, request in requests.items()}, state)
    except Unanswerable as what:
        text = f"The tool did not finish. The server asked for {what}, which primer cannot give."
        return Result(server.scrub(text), is_error=True)


def _requested_form(request: Any, server: Server) -> Form:
    method = request.get("method") if isinstance(request, dict) else None
    if method != "elicitation/create":
        raise Unanswerable(str(method)[:100])
    return form_of(request.get("params"), server)
