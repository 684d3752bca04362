"""A user's page, which answers "what can this person reach?" by asking the same rules as everything else."""

from typing import Any

from django.views import generic

from agents.knowledge.models import Collection
from agents.models import Agent
from primer_site.core import access, views
from primer_site.core.models import ApiToken, Role, User
from sessions.graphs.models import Graph
from sessions.triggers.models import Trigger
from toolsets import catalog
from toolsets.access import closed_to, toolsets_of
from toolsets.models import Policy


class UserPage(views.RoleRequired, generic.DetailView):
    role = Role.ADMIN
    model = User
    context_object_name = "account"  # Not `user`, which is whoever is signed in.
    template_name = "console/user.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        account = self.object
        agents = access.restrict(Agent, account, access.USE).only("tools")
        graphs = access.restrict(Graph, account, access.USE).only("nodes")
        if account.has_role(Role.OPERATOR):
            toolsets = set(catalog.toolset_ids())
        else:
            ticked = [tool for agent in agents for tool in agent.tools]
            toolsets = toolsets_of([*ticked, *(tool for graph in graphs for tool in graph.own_tools())])
        return super().get_context_data(
            agents=agents,
            graphs=graphs,
            collections=access.restrict(Collection, account),
            toolsets=sorted(toolsets.difference(closed_to(account))),
            policies=[each for each in Policy.objects.all() if not each.named_groups.isdisjoint(account.group_ids)],
            triggers=Trigger.objects.filter(run_as=account).only("id"),
            tokens=ApiToken.objects.filter(user=account),
        )
