"""Deleting the clones that were made for triggers' sessions, when PRIMER_RETENTION_DAYS is set."""

from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from agents.workspaces.models import Workspace
from primer_site.core.db import locks
from primer_site.core.runtime.failure_isolation import sweep_rows
from sessions.triggers.models import Trigger

# Erasing a folder is slow, and the other sweeps wait meanwhile.
BATCH = 1


def prune_clones() -> None:
    if settings.PRIMER_RETENTION_DAYS:
        sweep_rows(_abandoned(), _delete, BATCH)


@transaction.atomic
def _delete(seen: Workspace) -> None:
    locks.take_definitions()
    if workspace := _abandoned().filter(pk=seen.pk).first():
        workspace.remove(None)


def _abandoned() -> QuerySet[Workspace]:
    """Those with no session left, that no trigger names and nobody has changed for as long as runs are kept."""
    edge = timezone.now() - timedelta(days=settings.PRIMER_RETENTION_DAYS)
    made_for_triggers = Workspace.objects.filter(shared_with_operators=True, id__startswith=f"{Workspace.id_prefix}-")
    clones = made_for_triggers.filter(repository__isnull=False, created_at__lt=edge)
    named = Trigger.objects.filter(workspace__isnull=False).values("workspace")
    return clones.filter(sessions=None).exclude(pk__in=named).exclude(changes__created_at__gte=edge)
