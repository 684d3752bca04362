"""The text of what was fetched."""

import re

from w3lib.encoding import html_to_unicode

from primer_site.core.documents import formats
from primer_site.core.documents.document import Unreadable
from primer_site.core.documents.reader import NotRead, read_document
from primer_site.core.documents.web_pages import text_of_html
from toolsets.contract import ToolError
from toolsets.web.fetching import Page

HTML_TYPES = ("text/html", "application/xhtml+xml")
TEXT_TYPE = re.compile(r"text/.*|.*[/+-](json|ndjson|xml|yaml|toml|javascript)|")


def readable_text(page: Page) -> str:
    media_type = page.content_type.partition(";")[0].strip().lower()
    try:
        if formats.is_packed(page.body):
            return read_document(str(page.url), page.body).text
        if media_type not in HTML_TYPES and not TEXT_TYPE.fullmatch(media_type):
            raise ToolError(f"{page.url} is {media_type} (HTTP {page.status}), and only text can be read.")
        # It also heeds the encoding that the response's header names.
        _, text = html_to_unicode(page.content_type, page.body)
        return text_of_html(text, str(page.url)) if media_type in HTML_TYPES else text
    except NotRead as refusal:
        raise ToolError(refusal.detail) from None
    except Unreadable as why:
        raise ToolError(f"{page.url} {why.cause}") from None
