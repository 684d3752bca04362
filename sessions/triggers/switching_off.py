"""After a password reset, a user's triggers are switched off until someone has reviewed them."""

from typing import Any

from django.db.models import QuerySet

from primer_site.core import audit
from primer_site.core.models import User
from sessions.triggers.models import Trigger


def triggers_running_as(user: Any) -> QuerySet[Trigger]:
    return Trigger.objects.filter(run_as=user, enabled=True).exclude(at__isnull=False, next_at=None)


def switch_off_triggers(user: User, actor: User | None) -> None:
    reason = f"It was switched off when the password of {user} was changed. Check it before it is switched on again."
    for trigger_id in list(triggers_running_as(user).values_list("id", flat=True)):
        if Trigger.objects.filter(pk=trigger_id).update(enabled=False, next_at=None, off_because=reason):
            audit.record(actor, "update", Trigger.id_prefix, trigger_id, {"enabled": [True, False]})
