"""`{% load citations %}`"""

from django import template
from yarl import URL

register = template.Library()


@register.filter
def host_of(address: str) -> str:
    """In ASCII, so that one host cannot pass for another."""
    try:
        return URL(address).raw_host or ""
    except ValueError:
        return ""
