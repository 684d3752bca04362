"""Keeping a session's row, and the pages that list it, in step with its run."""

from collections.abc import Callable

from agents.runs.models import Run, RunStatus
from chats.bridges import notifications
from primer_site.core.registry import Registry
from primer_site.core.runtime import news
from primer_site.core.runtime.failure_isolation import tell_each
from sessions.models import SESSION, Session, SessionStatus

OPERATORS_TOPIC = "sessions.operators"

# Called in the transaction that ends a session. A retry may end one again.
on_session_ended: Registry[Callable[[Session, Run], None]] = Registry()


def sessions_topic(user_id: int) -> str:
    return f"sessions.user{user_id}"


def follow_run(run: Run) -> None:
    home = run.home
    if home.kind != SESSION or home.newest_run_id != run.id:
        return
    session = Session.objects.get(pk=home.id)
    session.run_id, session.status, session.outcome = run.id, _status_of(run), "" if run.is_live else run.status
    session.save(update_fields=["run", "status", "outcome"])
    shape = {"id": home.id, "status": str(session.status), "outcome": str(session.outcome) or None, "run": run.id}
    for topic in [home.id, sessions_topic(home.owner_id), *([OPERATORS_TOPIC] if home.shared else [])]:
        news.publish(topic, {"type": "session", "session": shape})
    if not run.is_live:
        tell_each(on_session_ended, session, run)


def tell_bridges(session: Session, run: Run) -> None:
    facts = {name: getattr(session, name) or None for name in ("agent", "graph", "trigger")}
    notifications.tell_of_session(run, session.get_absolute_url(), facts)


def _status_of(run: Run) -> str:
    if not run.is_live:
        return SessionStatus.ENDED
    if run.home.paused:
        return SessionStatus.PAUSED
    return SessionStatus.WAITING if run.status_shown == RunStatus.PARKED else run.status
