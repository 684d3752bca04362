"""`{% load values %}`: the inputs and outputs of sessions and nodes, which may be any JSON and very long."""

from typing import Any

from django import template
from django.utils.safestring import SafeString

from primer_site.core.formats.interpolation import as_text, strings_in
from primer_site.core.markdown import code_block, links_to_files
from primer_site.core.templatetags.console import pretty_json

LONGEST_SHOWN = 50_000

register = template.Library()
register.filter(as_text)


@register.simple_tag
def value_block(value: Any, label: str) -> SafeString:
    text = value if isinstance(value, str) else pretty_json(value)
    if len(text) > LONGEST_SHOWN:
        label = f"{label}: the first {LONGEST_SHOWN:,} characters. The API has all of it."
    return code_block(text[:LONGEST_SHOWN], label)


@register.simple_tag
def linked_files(value: Any, files_url: str) -> list[tuple[str, str]]:
    """An output is shown as it is, so the files that its texts link to are listed beside it."""
    texts = "\n".join(text for _, text in strings_in(value))
    return list(dict(links_to_files(texts, files_url)).items())
