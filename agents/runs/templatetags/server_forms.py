from typing import Any

from django import template
from yarl import URL

from agents.runs.models import InboxItem
from agents.runs.pages.server_forms import ServerForm, answers_in_words

register = template.Library()
register.filter("form_answers", answers_in_words)


@register.simple_tag
def server_form(item: InboxItem, typed: Any) -> ServerForm:
    return ServerForm(typed or None, item)


@register.filter
def host_of(url: str) -> str:
    """In ASCII, so that letters which look alike cannot pass for another site."""
    try:
        # A browser reads a backslash as a slash.
        return URL(url.replace("\\", "/")).raw_host or ""
    except ValueError:
        return "an address that is not valid"
