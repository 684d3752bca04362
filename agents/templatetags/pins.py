from typing import Any

from django import template

from agents.pins.changes import changed_tools

register = template.Library()


@register.inclusion_tag("pins/changes.html", takes_context=True)
def tool_changes(context: template.Context, toolset: str = "", agent: str = "") -> dict[str, Any]:
    return {"changes": changed_tools(toolset=toolset, agent=agent), "agent": agent, "user": context["user"]}
