"""How an inbox item is put to a person, in a mail and in Slack alike."""

import json

from agents.runs.models import InboxItem, ItemKind


def headline(item: InboxItem) -> str:
    """It holds nothing that a model wrote."""
    who = item.chain[-1] if item.chain else "A graph"
    if item.kind == ItemKind.QUESTION:
        return f"{who} has a question"
    if item.kind == ItemKind.BUDGET:
        return f"{who} needs more budget"
    return f"{who} asks to run {item.tool}" if item.tool else f"{who} needs approval"


def arguments_of(item: InboxItem) -> str:
    """The arguments that were, or would be, approved."""
    if item.kind != ItemKind.APPROVAL or not item.tool:
        return ""
    arguments = item.arguments if item.edited_arguments is None else item.edited_arguments
    return json.dumps(arguments, indent=2, ensure_ascii=False)
