"""What live runs mean for the definitions and users that they depend on."""

from contextlib import suppress
from functools import partial
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from agents.models import Agent
from agents.providers.models import Provider
from agents.runs.engine.lifecycle import cancel_everything, narrow_readers
from agents.runs.models import LIVE, Run, Transcript
from agents.runs.state.tree import locked
from primer_site.core.errors import Gone
from primer_site.core.models import Role, User
from toolsets.models import StoredToolset


def runs_of_agent(agent: Agent) -> list[str]:
    return _named(agent_name=agent.id)


def lock_transcripts_of(agents: list[Agent]) -> None:
    """Lock these agents' conversations, so that no new run starts while they are deleted."""
    locking = Transcript.objects.select_for_update().order_by("id").values_list("id")
    # A subagent's or a node's transcript is only ever locked after its home.
    list(locking.filter(id__in=Run.objects.filter(transcript__agent__in=agents).values("home")))
    list(locking.filter(agent__in=agents))


def runs_on_provider(provider: Provider) -> list[str]:
    return _named(version__provider=provider.id)


def _named(**lookups: str) -> list[str]:
    return [
        f"the run {run_id}" for run_id in Run.objects.filter(status__in=LIVE, **lookups).values_list("id", flat=True)
    ]


def live_runs_of(user: User) -> QuerySet[Run]:
    return Run.objects.filter(user=user, status__in=LIVE, parent=None)


def stop_runs(user: User, actor: User | None = None) -> None:
    for home_id in live_runs_of(user).values_list("home", flat=True):
        transaction.on_commit(partial(cancel_everything, home_id))


def stop_runs_if_deactivated(instance: User, **signal: Any) -> None:
    if not instance.is_active:
        stop_runs(instance)


def close_sessions_of(instance: StoredToolset, **signal: Any) -> None:
    """With the toolset gone, nothing would keep operators outside its groups from reading what it returned."""
    if instance.groups:
        Transcript.objects.filter(shared=True, toolsets__overlaps=[instance.id]).update(min_role=Role.ADMIN)


def close_running_sessions(toolset_id: str) -> None:
    """Their next calls to it are made with their owner's own credentials."""
    running = Run.objects.filter(status__in=LIVE, parent=None, home__shared=True, home__toolsets__overlaps=[toolset_id])
    for home_id in set(running.values_list("home", flat=True)):
        with suppress(Gone), locked(home_id) as tree:
            narrow_readers(tree, tree.home, tree.home.min_role, ())
