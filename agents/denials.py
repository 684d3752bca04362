"""The emergency deny on an agent that a harness manages. It outlasts each sync, until an operator lifts it."""

from django.db import transaction

from agents.models import Agent
from primer_site.core import audit
from primer_site.core.errors import Conflict
from primer_site.core.models import User


@transaction.atomic
def deny(agent: Agent, tool_id: str, actor: User) -> None:
    Agent.lock(agent.pk)
    agent.refresh_from_db()
    agent.tools = [each for each in agent.tools if each != tool_id]
    agent.commit(actor)


@transaction.atomic
def lift(agent: Agent, tool_id: str, actor: User) -> None:
    Agent.lock(agent.pk)
    agent.refresh_from_db()
    if tool_id not in agent.denied_tools:
        raise Conflict(f"No deny of that tool stands on {agent.id}.", "not_denied")
    if agent.denied_tools.pop(tool_id):
        agent.tools = [*agent.tools, tool_id]
    agent.changed_with = [agent.mention]
    agent.commit(actor)
    audit.record(actor, "lift", agent.id_prefix, agent.id, {"denied_tools": [tool_id, None]})


def leave_out_denied(agent: Agent) -> None:
    """Call it once `tools` holds what the harness gives."""
    agent.denied_tools = {tool_id: tool_id in agent.tools for tool_id in agent.denied_tools}
    agent.tools = [each for each in agent.tools if not (isinstance(each, str) and each in agent.denied_tools)]
