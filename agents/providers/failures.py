"""What a provider's refusal means: whether to try again, and what a person should fix."""

import re
import time
from email.utils import parsedate_to_datetime
from typing import Any

from agents.providers.codec import decode
from agents.providers.endpoint import Endpoint
from agents.providers.events import ModelError, PromptTooLong
from primer_site.core.text import storable

MAX_DETAIL_LENGTH = 700
TOO_LONG = re.compile(
    r"context[ _]length[ _]exceeded|maximum context length|exceeds? (the )?(model's )?(available )?context"
    r"|(prompt|input)( is)? too long|maximum model length|exceed_context_size|context size has been exceeded"
    r"|exceeds the maximum number of tokens|reduce the length of the messages|maximum prompt length"
    r"|too large for model with|(greater|longer|larger) than the (model's )?(maximum )?context"
    r"|context length is only|longer than the model maximum|too many input tokens",
    re.IGNORECASE,
)
# Gemini reports a bad key as a 400, and OpenAI an empty account as a 429.
BAD_KEY = re.compile(r"API key not valid|API_KEY_INVALID|incorrect API key|authentication_error", re.IGNORECASE)
NO_CREDIT = re.compile(r"insufficient_quota|credit balance is too low", re.IGNORECASE)
# Gemini says in the body how long to wait.
RETRY_DELAY = re.compile(r'"retryDelay":\s*"([\d.]+)s"')


class Transient(ModelError):
    """A failure that another attempt may get past."""

    attempts = 6

    def __init__(self, code: str, detail: str, retry_after: float = 0) -> None:
        super().__init__(code, detail)
        self.retry_after = retry_after


class Broken(Transient):
    attempts = 3

    def __init__(self, detail: str, code: str = "broken_stream") -> None:
        super().__init__(code, detail)


class Unreachable(Transient):
    attempts = 3

    def __init__(self, endpoint: Endpoint, cause: object) -> None:
        advice = "Check that the server is running and that the provider's base URL is right."
        super().__init__("unreachable", f"Could not connect to {endpoint.base_url}. {advice} ({cause})")


def refusal(endpoint: Endpoint, status: int, body: bytes, retry_after: str | None = None) -> ModelError:
    whole = body.decode(errors="replace")
    try:
        said = f"It said: {_words(decode(body))}"
    except (ValueError, RecursionError):
        said = f"It said: {whole}" if whole.strip() and not whole.lstrip().startswith("<") else ""
    if not retry_after and (delay := RETRY_DELAY.search(whole)):
        retry_after = delay[1]
    if status != 429 and TOO_LONG.search(whole):
        return PromptTooLong(f"The prompt is too long for {endpoint.model}. {said}")
    if status in (401, 403) or BAD_KEY.search(whole):
        return ModelError("bad_key", f"The server refused access (HTTP {status}). Check the provider's API key. {said}")
    if status == 402 and retry_after:
        # OpenRouter holds credit back for the requests that are under way.
        return Transient("rate_limited", f"The account's credit is tied up (HTTP 402). {said}", _seconds(retry_after))
    if status == 402 or NO_CREDIT.search(whole):
        return ModelError("no_credit", f"The account is out of credit (HTTP {status}). Check its billing. {said}")
    if status == 404:
        missing = f"the model {endpoint.model} or " if endpoint.model else ""
        advice = "Check the provider's base URL and model names."
        return ModelError("not_found", f"The server does not know {missing}this address (HTTP 404). {advice} {said}")
    if status == 429:
        return Transient("rate_limited", f"The rate limit was reached (HTTP 429). {said}", _seconds(retry_after))
    if status == 408 or status >= 500:
        return Transient("server_error", f"The server failed (HTTP {status}). {said}", _seconds(retry_after))
    if status < 400:
        return ModelError("redirected", f"The server redirects (HTTP {status}). Give the provider the final base URL.")
    advice = "Check the agent's model, settings and tools."
    return ModelError("bad_request", f"The server refused the request (HTTP {status}). {advice} {said}")


def reported_in_stream(error: Any) -> ModelError:
    if TOO_LONG.search(str(error)):
        return PromptTooLong(f"The prompt is too long. The server said: {_words(error)}")
    return Broken(f"The server reported an error in its answer: {_words(error)}", "stream_error")


def presentable(error: ModelError, endpoint: Endpoint) -> str:
    """The error's words, on one line and without the key, which servers like to quote."""
    detail = error.detail
    for secret in sorted({endpoint.api_key, *endpoint.api_key.split(":")}, key=len, reverse=True):
        # A key of a few letters is a dummy, and hiding it would garble the words around it.
        if len(secret) > 5:
            detail = detail.replace(secret, "[key]")
    detail = " ".join(detail.split())
    if len(detail) > MAX_DETAIL_LENGTH:
        detail = f"{detail[:MAX_DETAIL_LENGTH]}…"
    named = f"Provider {endpoint.provider_id}: " if endpoint.provider_id else ""
    return storable(named + detail.removeprefix(named))


def _words(error: Any) -> str:
    if isinstance(error, list) and error:
        return _words(error[0]) if len(error) == 1 else str(error)
    if isinstance(error, dict):
        # OpenRouter's own message may be only "Provider returned error".
        if isinstance(more := error.get("metadata"), dict) and more.get("raw") and error.get("message"):
            return f"{error['message']}: {_words(more['raw'])}"
        for key in ("error", "message", "detail"):
            if error.get(key):
                return _words(error[key])
    return str(error)


def _seconds(retry_after: str | None) -> float:
    """Retry-After holds seconds or a date."""
    if retry_after and re.fullmatch(r"\d+(\.\d+)?", retry_after.strip()):
        return float(retry_after)
    try:
        return parsedate_to_datetime(retry_after or "").timestamp() - time.time()
    except ValueError:
        return 0
