"""Which failures another model may get past, and which models this worker passes over for a while."""

import time

from agents.providers.endpoint import Endpoint
from agents.providers.events import ModelError

# A refusal of the content is not among them: another model must not be used to get round one.
CODES = {"unreachable", "server_error", "stalled", "broken_stream", "stream_error", "rate_limited", "no_credit"}
# With a fallback, these say that it is of no use. With the agent's own model, they are for a person to see.
UNUSABLE = {"not_found", "bad_key", "no_credit", "redirected", "not_an_api"}
SKIPPED_SECONDS = 60
MAX_SKIPPED_SECONDS = 900

_down_until: dict[tuple[str, str], float] = {}


def is_outage(error: ModelError) -> bool:
    return error.code in CODES


def note_down(endpoint: Endpoint, error: ModelError) -> None:
    seconds = min(max(error.retry_after, SKIPPED_SECONDS), MAX_SKIPPED_SECONDS)
    _down_until[endpoint.name, endpoint.revision] = time.monotonic() + seconds


def is_down(endpoint: Endpoint) -> bool:
    return _down_until.get((endpoint.name, endpoint.revision), 0) > time.monotonic()
