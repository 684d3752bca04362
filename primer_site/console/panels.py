"""The home page's panels. To add one, list it in PANELS and write templates/console/panels/NAME.html."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db.models import F, OuterRef, QuerySet, Subquery
from django.utils import timezone

from agents.models import Agent
from agents.pins.changes import ToolChange, changed_tools
from agents.runs.access import participants
from agents.runs.models import InboxItem, Run, RunStatus
from chats import access as chat_access
from chats.bridges.models import Bridge, Delivery, DeliveryStatus
from chats.models import Chat
from primer_site.core import access
from primer_site.core.accounts.lapsing import users_near_lapse
from primer_site.core.models import Role, User
from sessions.triggers.models import Trigger
from toolsets.models import StoredToolset
from toolsets.models.policies import short_of_approvers

ROWS_SHOWN = 5
FAILURES_SHOWN_FOR = timedelta(days=7)


@dataclass(frozen=True)
class Panel:
    name: str
    find: Callable[[User], QuerySet[Any] | list[Any]]
    needs_attention: bool = False
    role: Role = Role.MEMBER


@dataclass(frozen=True)
class FilledPanel:
    template: str
    needs_attention: bool
    rows: list[Any]
    has_more: bool


def open_items(user: User) -> QuerySet[InboxItem]:
    return InboxItem.objects.awaiting(user).select_related("run", "owner").order_by("created_at")


def failed_runs(user: User) -> QuerySet[Run]:
    """Only conversations whose newest run failed. One that has gone on since needs no attention."""
    failed = (
        access.restrict(Run, user).select_related("home").filter(status=RunStatus.FAILED, id=F("home__newest_run_id"))
    )
    # What is only shared with the user is not theirs to attend to.
    failed = failed.filter(access.through("home", participants(user)))
    return failed.filter(queued_at__gte=timezone.now() - FAILURES_SHOWN_FOR).order_by("-queued_at")


def unreachable_toolsets(user: User) -> QuerySet[StoredToolset]:
    return StoredToolset.objects.filter(health__problem__gt="").select_related("health")


def tool_changes(user: User) -> list[ToolChange]:
    return changed_tools()


def failing_triggers(user: User) -> QuerySet[Trigger]:
    return Trigger.objects.failing().defer("secret", "input")


def stopped_triggers(user: User) -> QuerySet[Trigger]:
    return Trigger.objects.exclude(off_because="").defer("secret", "input")


def lapsing_users(user: User) -> QuerySet[User]:
    return users_near_lapse()


def failing_bridges(user: User) -> QuerySet[Bridge]:
    """Those whose newest delivery has not got through."""
    newest = Delivery.objects.filter(bridge=OuterRef("pk"))[:1]
    bridges = Bridge.objects.listening().annotate(
        last_status=Subquery(newest.values("status")), last_error=Subquery(newest.values("error"))
    )
    return bridges.filter(last_status__in=(DeliveryStatus.RETRYING, DeliveryStatus.FAILED))


def recent_chats(user: User) -> QuerySet[Chat]:
    return chat_access.recent_chats(user)


def newest_agents(user: User) -> QuerySet[Agent]:
    return (
        access.restrict(Agent, user, access.USE)
        .only("name", "description", "model", "min_role", "groups")
        .order_by("-updated_at")
    )


PANELS = [
    Panel("inbox", open_items, needs_attention=True),
    Panel("failed_runs", failed_runs, needs_attention=True),
    Panel("toolsets", unreachable_toolsets, needs_attention=True, role=Role.OPERATOR),
    Panel("tool_changes", tool_changes, needs_attention=True, role=Role.OPERATOR),
    Panel("approvers", lambda user: short_of_approvers(), needs_attention=True, role=Role.OPERATOR),
    Panel("triggers", failing_triggers, needs_attention=True, role=Role.OPERATOR),
    Panel("stopped_triggers", stopped_triggers, needs_attention=True, role=Role.OPERATOR),
    Panel("lapsing_users", lapsing_users, needs_attention=True, role=Role.ADMIN),
    Panel("bridges", failing_bridges, needs_attention=True, role=Role.ADMIN),
    Panel("chats", recent_chats),
    Panel("agents", newest_agents, role=Role.OPERATOR),
]


def panels_for(user: User) -> list[FilledPanel]:
    """Those that have something to show."""
    filled = (_fill(panel, user) for panel in PANELS if user.has_role(panel.role))
    return [panel for panel in filled if panel.rows]


def _fill(panel: Panel, user: User) -> FilledPanel:
    rows = list(panel.find(user)[: ROWS_SHOWN + 1])
    template = f"console/panels/{panel.name}.html"
    return FilledPanel(template, panel.needs_attention, rows[:ROWS_SHOWN], has_more=len(rows) > ROWS_SHOWN)
