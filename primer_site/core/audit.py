from typing import Any

from primer_site.core.models import AuditEntry, User


def record(actor: User | None, action: str, kind: str, object_id: str, changes: dict[str, Any] | None = None) -> None:
    """Call it in the transaction that makes the change. An edit's `changes` map each field to [before, after]."""
    AuditEntry.objects.create(
        actor=actor.username if actor else "", action=action, kind=kind, object_id=object_id, changes=changes or {}
    )
