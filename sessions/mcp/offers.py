"""Agents and graphs as tools: what a user is offered, and what a call starts."""

from dataclasses import dataclass
from typing import Any

from django.core.exceptions import PermissionDenied, ValidationError

from agents.models import Agent
from agents.runs.client_requests import PastMessage, start_request
from agents.runs.limits import check_text
from agents.runs.models import MessageRole, Run
from primer_site.core import access
from primer_site.core.errors import Refusal, words_of
from primer_site.core.models import User
from primer_site.core.text import storable
from sessions.actions import start_session
from sessions.graphs.models import Graph
from toolsets.contract import ToolError
from toolsets.schemas import validation

PROMPT = {"type": "string", "description": "The whole task. The agent sees nothing else of the conversation."}
INPUT = {"description": "The graph's input: any JSON."}


@dataclass
class Offer:
    """An agent and a graph may share an id. Then one tool stands for both, and its argument says which is meant."""

    name: str
    agent: Agent | None = None
    graph: Graph | None = None

    @property
    def description(self) -> str:
        targets = filter(None, [self.agent, self.graph])
        return "\n".join(each.description or f"Run the {each.id_prefix} {each.id}." for each in targets)

    @property
    def input_schema(self) -> dict[str, Any]:
        properties = ({"prompt": PROMPT} if self.agent else {}) | ({"input": INPUT} if self.graph else {})
        needed = {"required": list(properties)} if len(properties) == 1 else {"minProperties": 1, "maxProperties": 1}
        return {"type": "object", "properties": properties, "additionalProperties": False} | needed


def offers_to(user: User, **lookups: str) -> list[Offer]:
    offers = {agent.id: Offer(agent.id, agent) for agent in access.restrict(Agent, user, access.USE).filter(**lookups)}
    for graph in access.restrict(Graph, user, access.USE).filter(**lookups):
        offers.setdefault(graph.id, Offer(graph.id)).graph = graph
    return [offers[name] for name in sorted(offers)]


def start(user: User, name: str, arguments: dict[str, Any]) -> Run:
    """Raises ToolError with the reason when nothing was started."""
    try:
        return _start(user, *storable([name, arguments]))
    except (ValidationError, Refusal, PermissionDenied, ValueError) as error:
        raise ToolError(words_of(error)) from None


def _start(user: User, name: str, arguments: dict[str, Any]) -> Run:
    offer = next(iter(offers_to(user, id=name)), None)
    if offer is None:
        raise ToolError(f"There is no agent or graph {name[:100]} that you may run.")
    if problem := validation.mismatch(offer.input_schema, arguments):
        raise ToolError(f"The arguments do not fit the tool's schema. {problem}")
    if offer.graph and "input" in arguments:
        # Its nodes may need a workspace.
        return start_session(user, offer.graph, arguments["input"]).run
    assert offer.agent
    if not arguments["prompt"].strip():
        raise ToolError("The prompt may not be blank.")
    check_text("prompt", arguments["prompt"])
    return start_request(user, offer.agent, [PastMessage(MessageRole.USER, arguments["prompt"])])
