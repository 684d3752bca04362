"""What a provider's refusal means: whether to try again, and what a person should fix."""

import re
import time
from email.utils import parsedate_to_datetime
from typing import Any

from agents.providers.endpoint import Endpoint
from agents.providers.events import ModelError, PromptTooLong
from agents.providers.json_codec import decode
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
NO_CREDIT = re.compile(
    r"insufficient_quota|credit balance is too low|reached your specified (workspace )?API usage limits", re.IGNORECASE
)
RATE_LIMIT = re.compile(r"rate.?limit|too many requests|RESOURCE_EXHAUSTED|\W(code|status)\W+429\b", re.IGNORECASE)
# Gemini says in a field of the body how long to wait, and OpenAI and Azure in its words.
RETRY_DELAY = re.compile(
    r"""(?:retryDelay|retry.after(?:.seconds)?|(?:try again|retry) in)["':\s]+"""
    r"(?:(?P<minutes>\d{1,6})m(?=\d))?(?P<amount>\d{1,9}(?:\.\d+)?)\s*(?P<milli>ms)?",
    re.IGNORECASE,
)
ABOUT_CONTENT = re.compile(
    r"content.?(filter|policy|management)|moderation|flagged|inappropriate|prohibited|data_inspection|content.*risk"
    r"|usage polic|safety",
    re.IGNORECASE,
)
# Narrower, since a server's own fault may name its filter too.
WAS_FILTERED = re.compile(
    r"flagged|(blocked|filtered|rejected) (by|due to)[^.]*(content|moderation|polic)", re.IGNORECASE
)
ABOUT_IMAGES = re.compile(r"image|vision|multimodal", re.IGNORECASE)
# The libraries' own words quote Python objects.
CONNECTION_FAULTS = {
    r"certificate.verify.failed:? ?([^(\]]*)": "Its certificate is not trusted: {}",
    r"WRONG_VERSION_NUMBER|record layer failure": "It does not speak HTTPS there",
    r"Name or service not known|name resolution|nodename nor servname|No address associated|DNS": "Its name is unknown",
    r"Connect call failed|refused|All connection attempts failed": "The connection was refused",
    r"time(d )?out": "The connection timed out",
}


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
        super().__init__("unreachable", f"Could not connect to {endpoint.base_url}. {_plainly(cause)}.")


def _plainly(cause: object) -> str:
    said = f"{type(cause).__name__} {cause}"
    for pattern, words in CONNECTION_FAULTS.items():
        if found := re.search(pattern, said[said.rfind("CERTIFICATE_VERIFY_FAILED]") + 1 :], re.IGNORECASE):
            return words.format(*found.groups()).strip()
    return re.sub(r"ssl:(<[^>]*>|\S+) ?", "", str(cause)).strip() or "The connection failed"


def is_refusal(error: ModelError) -> bool:
    """Whether the provider would not take the request for something in it."""
    return error.code == "bad_request"


def refusal(endpoint: Endpoint, status: int, body: bytes, retry_after: str | None = None) -> ModelError:
    whole = body.decode(errors="replace")
    try:
        said = f"It said: {_words(decode(body))}"
    except (ValueError, RecursionError):
        said = f"It said: {whole}" if whole.strip() and not whole.lstrip().startswith("<") else ""
    retry_after = retry_after or _delay_in(whole)
    if status != 429 and TOO_LONG.search(whole):
        return PromptTooLong(f"The prompt is too long for {endpoint.model}. {said}")
    # OpenRouter's moderation refuses with a 403.
    if status == 401 or (status == 403 and not ABOUT_CONTENT.search(whole)) or BAD_KEY.search(whole):
        return ModelError("bad_key", f"The server refused access (HTTP {status}). {said}")
    if status == 402 and retry_after:
        # OpenRouter holds credit back for the requests that are under way.
        return Transient("rate_limited", f"The account's credit is tied up (HTTP 402). {said}", _seconds(retry_after))
    if status == 402 or NO_CREDIT.search(whole):
        return ModelError("no_credit", f"The account is out of credit (HTTP {status}). {said}")
    if status == 404:
        missing = f"the model {endpoint.model} or " if endpoint.model else ""
        return ModelError("not_found", f"The server does not know {missing}this address (HTTP 404). {said}")
    if status == 429:
        return Transient("rate_limited", f"The rate limit was reached (HTTP 429). {said}", _seconds(retry_after))
    if status == 408 or (status >= 500 and not WAS_FILTERED.search(whole)):
        return Transient("server_error", f"The server failed (HTTP {status}). {said}", _seconds(retry_after))
    if status < 400:
        return ModelError("redirected", f"The server redirects (HTTP {status}).")
    return ModelError("bad_request", f"The server refused the request (HTTP {status}). {said}")


def reported_in_stream(error: Any) -> ModelError:
    if TOO_LONG.search(str(error)):
        return PromptTooLong(f"The prompt is too long. The server said: {_words(error)}")
    whole, said = str(error), f"It said: {_words(error)}"
    if NO_CREDIT.search(whole):
        return ModelError("no_credit", f"The account is out of credit. {said}")
    if RATE_LIMIT.search(whole):
        return Transient("rate_limited", f"The rate limit was reached. {said}", _seconds(_delay_in(whole)))
    if ABOUT_CONTENT.search(whole):
        return ModelError("bad_request", f"The server refused the content. {said}")
    return Broken(f"The server reported an error in its answer: {_words(error)}", "stream_error")


def _delay_in(text: str) -> str | None:
    if not (delay := RETRY_DELAY.search(text)):
        return None
    return f"{60 * int(delay['minutes'] or 0) + float(delay['amount']) / (1000 if delay['milli'] else 1):f}"


def presentable(error: ModelError, endpoint: Endpoint) -> str:
    """The error's words, on one line and without the key, which servers like to quote."""
    detail = error.detail
    in_headers = (part for value in endpoint.headers.values() for part in (value, *value.split()[1:]))
    for secret in sorted({endpoint.api_key, *endpoint.api_key.split(":"), *in_headers}, key=len, reverse=True):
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
