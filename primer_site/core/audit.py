import json
from typing import Any

from django.core.serializers.json import DjangoJSONEncoder

from primer_site.core.models import AuditEntry, User


def record(actor: User | None, action: str, kind: str, object_id: str, changes: dict[str, Any] | None = None) -> None:
    """Call it in the transaction that makes the change. An edit's `changes` map each field to [before, after]."""
    as_json = json.loads(json.dumps(changes or {}, cls=DjangoJSONEncoder))
    AuditEntry.objects.create(
        actor=actor.username if actor else "", action=action, kind=kind, object_id=object_id, changes=as_json
    )
