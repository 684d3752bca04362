"""Asking SearXNG or Brave Search, and reading their answers into one form."""

import asyncio
import base64
import html
import json
import re
from dataclasses import dataclass
from typing import Any

import aiohttp
from django.utils.text import Truncator
from yarl import URL

from primer_site.core.outbound.http import client_session
from primer_site.core.runtime.event_loop import db
from primer_site.core.runtime.jobs import JobError, JobKind
from primer_site.core.secrecy.detection import Scrubber
from primer_site.core.text import storable
from toolsets.contract import ToolError
from toolsets.web.models import SearchService

# The first two are Brave's own limits.
MAX_QUERY_LENGTH = 400
MAX_RESULTS = 20
MAX_SECONDS = 20
MAX_BYTES = 2 * 2**20
MAX_URL_LENGTH = 2_000
MAX_TITLE_LENGTH = 200
MAX_SNIPPET_LENGTH = 1_000
# Brave's smaller plans take one request a second, which two searches in one step exceed.
ATTEMPTS = 3
RETRY_SECONDS = 1.0
NOT_SET_UP = "Web search is not set up. An admin can add SearXNG or Brave Search under Toolsets > Web search."
# Around the words that matched. SearXNG gives plain text, in which a tag on its own is what the page is about.
HIGHLIGHT = re.compile(r"<(strong|b|em|mark)>([^<]*)</\1>", re.IGNORECASE)
# Without the semicolon, the &copy=2 of an address would be read as one.
ENTITY = re.compile(r"&#?\w+;")
Kind = SearchService.Kind


@dataclass(frozen=True)
class WebHit:
    url: str
    title: str
    snippet: str
    # As YYYY-MM-DD, or "".
    published: str


async def search_web(query: str, limit: int) -> list[WebHit]:
    """The best first. Raises ToolError with the cause."""
    if (service := await db(SearchService.objects.first)) is None:
        raise ToolError(NOT_SET_UP)
    try:
        async with asyncio.timeout(MAX_SECONDS):
            status, body = await _ask(service, query, limit)
    except TimeoutError:
        raise ToolError(f"{service} did not answer within {MAX_SECONDS} s.") from None
    except (aiohttp.ClientError, OSError, ValueError) as error:
        # The error's own text names the address, which is for admins only.
        raise ToolError(f"{service} could not be reached ({type(error).__name__}).") from None
    if status != 200:
        raise ToolError(f"{service} answered HTTP {status}. {_advice(service, status, body)}".strip())
    hits: dict[str, WebHit] = {}
    for result in _results(service, _parsed(body)):
        if len(hits) < limit and (hit := _hit(service, result)):
            hits.setdefault(hit.url, hit)
    return list(hits.values())


async def _ask(service: SearchService, query: str, limit: int) -> tuple[int, bytes]:
    url, headers = _request(service, query, limit)
    async with client_session(headers={"User-Agent": "primer (web__search)", "Accept": "application/json"}) as session:
        for attempt in range(1, ATTEMPTS + 1):
            # A redirect could take the key to another host.
            async with session.get(url, headers=headers, allow_redirects=False) as response:
                body = bytearray()
                while block := await response.content.read(2**16):
                    body += block
                    if len(body) > MAX_BYTES:
                        raise ToolError(f"{service} answered with more than {MAX_BYTES // 2**20} MB.")
            if response.status != 429 or attempt == ATTEMPTS:
                break
            await asyncio.sleep(RETRY_SECONDS)
    return response.status, bytes(body)


def _request(service: SearchService, query: str, limit: int) -> tuple[URL, dict[str, str]]:
    """An admin may have given the server's address, or that of its search."""
    base, key = service.address.rstrip("/"), service.api_key
    if service.kind == Kind.BRAVE:
        base = base.removesuffix("/web/search").removesuffix("/res/v1")
        url = URL(f"{base}/res/v1/web/search").with_query(q=query, count=limit, text_decorations="false")
        return url, {"X-Subscription-Token": key}
    url = URL(f"{base.removesuffix('/search')}/search").with_query(q=query, format="json")
    return url, {"Authorization": _login(key)} if key else {}


def _login(key: str) -> str:
    return f"Basic {base64.b64encode(key.encode()).decode()}" if ":" in key else f"Bearer {key}"


def _parsed(body: bytes) -> Any:
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        return None


def _at(value: Any, *names: str) -> Any:
    for name in names:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def _advice(service: SearchService, status: int, body: bytes) -> str:
    if status == 429:
        return "Its rate limit or quota is used up. Try again later."
    if 300 <= status < 400 or status == 404:
        return "An admin should check its address. Redirects are not followed."
    if status == 403 and service.kind == Kind.SEARXNG:
        return "An admin should add json to search.formats in its settings.yml, and check the key."
    said = _text(service, _at(_parsed(body), "error", "detail"), MAX_TITLE_LENGTH)
    return f"{said} An admin should check the key.".strip() if status in (401, 403) else said


def _results(service: SearchService, answer: Any) -> list[Any]:
    results = _at(answer, "web", "results") if service.kind == Kind.BRAVE else _at(answer, "results")
    # Brave leaves `web` out when nothing matches.
    if results is None and _at(answer, "type") == "search":
        return []
    if not isinstance(results, list):
        raise ToolError(f"The answer is not in the format of {service}. An admin should check its address.")
    if not results and (failed := answer.get("unresponsive_engines")):
        named = _text(service, json.dumps(failed, ensure_ascii=False), MAX_TITLE_LENGTH)
        raise ToolError(f"{service} found nothing, and some of its engines failed: {named}")
    return results


def _hit(service: SearchService, result: Any) -> WebHit | None:
    """None unless it leads to a web page, since its address becomes a link in the chat."""
    url = _at(result, "url")
    is_link = isinstance(url, str) and url.isprintable() and re.fullmatch(r"(?i)https?://[^\s/]\S*", url)
    if not is_link or len(url) > MAX_URL_LENGTH or (service.api_key and service.api_key in url):
        return None
    snippet, date = ("description", "page_age") if service.kind == Kind.BRAVE else ("content", "publishedDate")
    day = re.match(r"\d{4}-\d\d-\d\d", str(result.get(date)))
    title = _text(service, result.get("title"), MAX_TITLE_LENGTH) or url[:MAX_TITLE_LENGTH]
    return WebHit(url, title, _text(service, result.get(snippet), MAX_SNIPPET_LENGTH), day[0] if day else "")


def _text(service: SearchService, value: Any, length: int) -> str:
    """One plain line, so that a page cannot pass a part of itself off as another result."""
    if not isinstance(value, str):
        return ""
    text = ENTITY.sub(lambda found: html.unescape(found[0]), HIGHLIGHT.sub(r"\2", value[: 10 * length]))
    if key := service.api_key:
        text = Scrubber([key, _login(key).partition(" ")[2]])(text)
    return Truncator(" ".join(storable(text).split())).chars(length)


async def _try_out(payload: None) -> int:
    try:
        return len(await search_web("weather", 5))
    except ToolError as error:
        raise JobError(str(error)) from None


TRY_OUT = JobKind("try_web_search", _try_out)
