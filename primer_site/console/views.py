from dataclasses import dataclass
from typing import Any

from django.views import generic

from agents.models import Agent
from agents.providers.models import Provider
from agents.runs.models import Transcript
from agents.runs.upkeep.backlog import present_load
from primer_site.console.panels import panels_for
from primer_site.core import access
from primer_site.core.files import disk_space
from primer_site.core.models import Role, User
from primer_site.core.runtime.worker import live_workers
from primer_site.core.views import RoleRequired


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


class Home(RoleRequired, generic.TemplateView):
    template_name = "console/home.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        panels = panels_for(self.user)
        return super().get_context_data(
            steps=first_steps(self.user),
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
