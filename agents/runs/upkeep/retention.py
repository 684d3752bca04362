"""Pruning old runs, when PRIMER_RETENTION_DAYS is set."""

from datetime import timedelta

from django.conf import settings
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from agents.runs.engine.lifecycle import delete_conversation
from agents.runs.models import ENDED, Run, Transcript
from agents.runs.state.transcript_kinds import transcript_kinds
from agents.runs.state.tree import locked
from primer_site.core.runtime.failure_isolation import sweep_rows

# The sweep has urgent work too, so each round takes few.
BATCH = 25
PRUNE_SECONDS = 600


def prune() -> bool:
    """Returns whether more may be left."""
    return bool(settings.PRIMER_RETENTION_DAYS) and sweep_rows(_expired().only("home"), _prune, BATCH) == BATCH


def _prune(run: Run) -> None:
    with locked(run.home_id) as tree:
        # It may have been retried since it was found.
        if not _expired().filter(id=run.id).exists():
            return
        if tree.home.newest_run_id == run.id:
            delete_conversation(run.home_id)
        else:
            runs = Run.objects.filter(root_id=run.id)
            transcripts = Transcript.objects.filter(id__in=list(runs.values_list("transcript", flat=True)))
            transcripts.exclude(id=run.home_id).delete()
            runs.delete()


def _expired() -> QuerySet[Run]:
    edge = timezone.now() - timedelta(days=settings.PRIMER_RETENTION_DAYS)
    # A run is queued before it ends, and only `queued_at` is indexed.
    old = Run.objects.filter(status__in=ENDED, queued_at__lt=edge, ended_at__lt=edge, parent=None)
    lasting_kinds = [name for name in transcript_kinds.entries if transcript_kinds[name].is_lasting]
    return old.exclude(Q(id=F("home__newest_run_id"), home__kind__in=lasting_kinds))
