from typing import Any

from django.utils import timezone

from agents.record.models import RecordedCall
from primer_site.core.text import search_text


def keep_try(call_id: str, admin: str, tool_id: str, arguments: dict[str, Any], status: str) -> None:
    """An admin's try of an operation has no run."""
    fields = {"at": timezone.now(), "user": admin, "tool": tool_id, "arguments": arguments, "status": status}
    RecordedCall(id=call_id, search_text=search_text(tool_id, admin, arguments), **fields).save()
