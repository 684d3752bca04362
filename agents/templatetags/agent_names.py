"""`{% load agent_names %}`: an agent's display name, where a page has only its id."""

from django import template

from agents.models import Agent
from primer_site.core.models import User

register = template.Library()


@register.filter
def agent_name(agent_id: str, user: User) -> str:
    """The names are kept on the user, who is read anew for each request, so a page makes one query for them all."""
    if not agent_id or not isinstance(user, User):
        return agent_id
    if "_agent_names" not in vars(user):
        vars(user)["_agent_names"] = dict(Agent.objects.exclude(name="").values_list("id", "name"))
    return vars(user)["_agent_names"].get(agent_id, agent_id)
