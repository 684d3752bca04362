from typing import Any

from django import template

from agents.pins.changes import changed_tools, diff_url
from agents.runs.models import InboxItem
from toolsets.gate.checks import CHANGED

register = template.Library()


@register.inclusion_tag("pins/changes.html", takes_context=True)
def tool_changes(context: template.Context, toolset: str = "", agent: str = "") -> dict[str, Any]:
    return {"changes": changed_tools(toolset=toolset, agent=agent), "agent": agent, "user": context["user"]}


@register.simple_tag
def toolsets_with_changes() -> set[str]:
    return {change.listed.toolset for change in changed_tools()}


@register.filter
def change_url(item: InboxItem) -> str:
    """Where the diff is, if the item asks because its tool has changed."""
    return diff_url(item.tool) if item.is_open and CHANGED in item.why else ""
