from dataclasses import dataclass
from typing import Any

from django.db.models import Case, Value, When
from django.db.models.functions import Coalesce, Lower, NullIf
from django.views import generic

from agents.models import Agent
from agents.providers.models import Provider
from agents.runs.models import Transcript
from agents.runs.upkeep.backlog import present_load
from chats.models import CHAT
from primer_site.console.panels import panels_for
from primer_site.core import access
from primer_site.core.files import disk_space
from primer_site.core.models import Role, User
from primer_site.core.paging import Page, page_of
from primer_site.core.runtime.worker import live_workers
from primer_site.core.views import RoleRequired

AGENTS_AT_HOME = 12
CHATS_LOOKED_AT = 50


@dataclass(frozen=True)
class FirstSteps:
    has_provider: bool
    agent: Agent | None


def first_steps(user: User) -> FirstSteps | None:
    """How far a newcomer has come, or None once they have sent a message."""
    if Transcript.objects.filter(owner=user, last_seq__gt=0).exists():
        return None
    return FirstSteps(
        Provider.objects.exists(), access.restrict(Agent, user, access.USE).order_by("-created_at").first()
    )


def agents_of_member(user: User) -> Page:
    """Those that they chatted with last come first."""
    chats = Transcript.objects.filter(owner=user, kind=CHAT).order_by("-updated_at")
    recent = list(dict.fromkeys(filter(None, chats.values_list("agent_id", flat=True)[:CHATS_LOOKED_AT])))
    place = Case(*(When(id=each, then=number) for number, each in enumerate(recent)), default=len(recent))
    usable = access.restrict(Agent, user, access.USE).only("name", "description", "starters", "min_role", "groups")
    return page_of(
        usable.annotate(place=place).order_by("place", Lower(Coalesce(NullIf("name", Value("")), "id"))),
        "1",
        AGENTS_AT_HOME,
    )


class Home(RoleRequired, generic.TemplateView):
    """Operators get the steps of setting up and what needs fixing. A member gets their agents."""

    template_name = "console/home.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        panels, is_operator = panels_for(self.user), self.user.has_role(Role.OPERATOR)
        return super().get_context_data(
            steps=first_steps(self.user) if is_operator else None,
            own_agents=None if is_operator else agents_of_member(self.user),
            has_worker=live_workers().exists(),
            storage_is_low=self.user.has_role(Role.ADMIN) and disk_space.is_nearly_full(),
            alerts=[panel for panel in panels if panel.needs_attention],
            shortcuts=[panel for panel in panels if not panel.needs_attention],
        )


class Workers(RoleRequired, generic.TemplateView):
    role = Role.ADMIN
    template_name = "console/workers.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(load=present_load())
