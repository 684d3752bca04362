"""Firing a trigger. A firing, its session and the next time are written in one transaction, with the trigger locked."""

import logging
from collections.abc import Mapping
from typing import Any

from django.core.exceptions import PermissionDenied, ValidationError
from django.db import DatabaseError, transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from agents.runs.models import Run, RunStatus
from chats.bridges import notifications
from primer_site.core import access, audit
from primer_site.core.errors import Conflict, Refusal, words_of
from primer_site.core.formats import cel
from primer_site.core.formats.cel import CelError
from primer_site.core.formats.interpolation import own_text
from primer_site.core.models import User
from primer_site.core.runtime.failure_isolation import sweep_rows
from primer_site.core.runtime.time_limits import computing_outside
from sessions.actions import Fired, start_session
from sessions.models import Session
from sessions.triggers import limits
from sessions.triggers.events import Event, reads_the_request
from sessions.triggers.models import Firing, Kind, Trigger

logger = logging.getLogger(__name__)


def fire(trigger: Trigger, event: Event, cause: str, by: User | None = None, **fields: Any) -> Firing:
    """Start a session, or record why none could start. The caller holds the trigger's lock."""
    try:
        is_wanted, given = _read(trigger, event)
        if not is_wanted:
            fields["detail"] = f"{fields.get('detail', '')} Its condition was false.".strip()
            return trigger.firings.create(cause=cause, status=Firing.Status.SKIPPED, **fields)
        with transaction.atomic():
            is_from_outside = trigger.kind == Kind.WEBHOOK and reads_the_request(trigger.input)
            fired = Fired(trigger.id, by, own_text(trigger.input) if is_from_outside else None, trigger.editors)
            session = start_session(
                _user_of(trigger),
                trigger.target,
                given,
                trigger.workspace,
                fired=fired,
                repository=trigger.repository,
                ref=trigger.ref,
            )
    except ValidationError as error:
        problem = f"The input was refused. {words_of(error)}"
    except (CelError, Refusal, PermissionDenied) as error:
        problem = str(error)
    except DatabaseError:
        raise
    except Exception:
        # Left due, it would be tried again each second, ahead of every other trigger.
        logger.exception("The trigger %s could not start a session", trigger)
        problem = "It failed unexpectedly. The server's log has the cause."
    else:
        return trigger.firings.create(cause=cause, status=Firing.Status.STARTED, session=session, **fields)
    fields["detail"] = problem[: limits.MAX_DETAIL_LENGTH]
    _count_failure(Trigger.objects.filter(pk=trigger.pk), problem)
    _tell_bridges(trigger, fields["detail"])
    return trigger.firings.create(cause=cause, status=Firing.Status.FAILED, **fields)


def _read(trigger: Trigger, event: Event) -> tuple[bool, Any]:
    """Whether the event meets the trigger's condition, and if so the session's input. Raises CelError."""

    def read() -> tuple[bool, Any]:
        return (True, event.fill(trigger.input)) if event.meets(trigger.when) else (False, None)

    return cel.compute(read, key=lambda: trigger.updated_at)


def _tell_bridges(trigger: Trigger, problem: str) -> None:
    facts = {"agent": trigger.agent_id, "graph": trigger.graph_id, "trigger": trigger.id}
    notifications.tell_of_failed_start(trigger, trigger.run_as, problem, facts)


def _user_of(trigger: Trigger) -> User:
    if trigger.run_as is None or not trigger.run_as.is_active:
        raise Conflict(
            "The user that it runs as is deactivated or deleted. Edit it to run as you, or sync its harness."
        )
    if trigger.run_as.has_lapsed:
        raise Conflict(
            f"It runs as {trigger.run_as}, whose access has lapsed. "
            "They can sign in with single sign-on, or you can edit it to run as you."
        )
    return trigger.run_as


@computing_outside
@transaction.atomic
def fire_now(trigger_id: str, actor: User, body: Any = None, headers: Mapping[str, str] | None = None) -> Firing:
    """Also when it is off, or its last session still runs. Its next time stays as it is."""
    trigger = Trigger.lock(trigger_id)
    if trigger is None:
        raise Conflict(f"The trigger {trigger_id} has been deleted.")
    access.require(actor, access.USE, trigger)
    audit.record(actor, "fire", trigger.id_prefix, trigger.id)
    event = Event.with_headers(timezone.now(), {} if body is None else body, headers or {})
    return fire(trigger, event, Firing.Cause.MANUAL, actor, detail=f"By {actor.username}.")


def fire_due() -> None:
    """A sweep. It takes a few at a time, so that the other sweeps get their turn."""
    due = Trigger.objects.filter(next_at__lte=timezone.now()).order_by("next_at")
    sweep_rows(due.only("id"), _fire_if_still_due, limits.MAX_FIRINGS_PER_SWEEP)


@computing_outside
@transaction.atomic
def _fire_if_still_due(seen: Trigger) -> None:
    due = Trigger.objects.filter(pk=seen.pk, next_at__lte=timezone.now())
    if trigger := due.select_for_update(skip_locked=True).first():
        _fire_on_time(trigger)


def _fire_on_time(trigger: Trigger) -> None:
    due_at, now = trigger.next_at, timezone.now()
    assert due_at
    Trigger.objects.filter(pk=trigger.pk).update(next_at=trigger.time_after(max(now, due_at)))
    if trigger.firings.filter(due_at=due_at).exists():
        return  # A process whose clock is behind saved the trigger, and named this time again.
    # A deleted trigger may have had the same id.
    running = Session.objects.live().filter(trigger=trigger.id, created_at__gte=trigger.created_at)
    if trigger.cron and not trigger.allow_overlap and (session := running.first()):
        detail = f"The session {session} had not ended."
        trigger.firings.create(cause=Firing.Cause.CLOCK, status=Firing.Status.SKIPPED, due_at=due_at, detail=detail)
        return
    missed_more = (following := trigger.time_after(due_at)) and following <= now
    detail = f"One for all the times missed since {due_at:%Y-%m-%d %H:%M} UTC." if missed_more else ""
    fire(trigger, Event(now if missed_more else due_at), Firing.Cause.CLOCK, due_at=due_at, detail=detail)


def skip_times_since_backup() -> None:
    now, detail = timezone.now(), "It came after the backup that was restored, and may have fired then."
    for trigger in Trigger.objects.filter(next_at__lte=now):
        Trigger.objects.filter(pk=trigger.pk).update(next_at=trigger.time_after(now))
        skipped = {"cause": Firing.Cause.CLOCK, "status": Firing.Status.SKIPPED, "detail": detail}
        trigger.firings.get_or_create(due_at=trigger.next_at, defaults=skipped)


def note_outcome(session: Session, run: Run) -> None:
    if not session.trigger:
        return
    its_trigger = Trigger.objects.filter(pk=session.trigger, created_at__lte=session.created_at)
    if run.status == RunStatus.FAILED:
        _count_failure(its_trigger, run.error_detail)
    elif run.status == RunStatus.COMPLETED:
        its_trigger.filter(failures__gt=0).update(failures=0, last_failure="")


def _count_failure(trigger: QuerySet[Trigger], problem: str) -> None:
    trigger.update(failures=F("failures") + 1, last_failure=problem[: limits.MAX_DETAIL_LENGTH])
