"""How an inbox item is put to a person, in a mail and in Slack alike."""

import json

from django.utils.text import Truncator

from agents.runs.models import InboxItem, ItemKind, ItemStatus


def headline(item: InboxItem) -> str:
    """It holds nothing that a model wrote."""
    who = item.chain[-1] if item.chain else "A graph"
    if item.kind == ItemKind.QUESTION:
        return f"{who} has a question"
    if item.kind == ItemKind.CONNECT:
        return f"{who} needs you to connect your {item.toolset} account"
    if item.kind == ItemKind.FORM:
        return f"{item.toolset} needs you to fill in a form"
    if item.kind == ItemKind.BUDGET:
        return f"{who} needs more budget"
    return f"{who} asks to run {item.tool}" if item.tool else f"{who} needs approval"


def arguments_of(item: InboxItem) -> str:
    """The arguments that were, or would be, approved."""
    if item.kind != ItemKind.APPROVAL or not item.tool:
        return ""
    arguments = item.arguments if item.edited_arguments is None else item.edited_arguments
    return json.dumps(arguments, indent=2, ensure_ascii=False)


def approvers_of(item: InboxItem) -> str:
    """Where approvers are named: who asks, and who it waits for."""
    if not item.waiting_for:
        return ""
    agreed = f" Agreed so far: {', '.join(item.voters)}." if item.voters else ""
    return f"Asked by {item.owner.username}. It waits for {item.waiting_for}.{agreed}"


def outcome_of(item: InboxItem) -> str:
    names = " and ".join(item.voters) if item.status == ItemStatus.APPROVED else ""
    by = f" by {names or item.decided_by}" if item.decided_by else ""
    return f"{item.get_status_display()}{by}. {Truncator(item.reason).chars(300)}".strip()
