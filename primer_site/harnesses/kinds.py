"""The kinds of definition that a harness holds. Reading, installing, exporting and the pages all follow this table."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet

from agents import denials
from agents import models as agents
from agents.knowledge import models as knowledge
from agents.knowledge.api import CollectionSerializer
from agents.replays import models as replays
from agents.replays.api import CheckSerializer
from agents.serializers import AgentSerializer
from agents.skills import models as skills
from agents.skills.api import SkillSerializer
from agents.workspaces.api import RepositorySerializer
from primer_site.core.api.base import DefinitionSerializer
from primer_site.core.definitions.base import Definition
from primer_site.core.definitions.destinations import MaskedDestination
from primer_site.core.groups.api import GroupSerializer
from sessions.graphs import models as graphs
from sessions.graphs.api import GraphSerializer
from sessions.graphs.nodes import AgentNode, GraphNode, ToolNode
from sessions.triggers import models as triggers
from sessions.triggers.api import TriggerSerializer
from toolsets.api import POLICY_FIELDS, TOOLSET_FIELDS, PolicySerializer, ToolMarkSerializer, ToolsetSerializer
from toolsets.contract import SEPARATOR
from toolsets.models import EVERY_TOOL, Policy, StoredToolset, ToolMark
from toolsets.web.api import SearchServiceSerializer


@dataclass(frozen=True)
class Kind:
    folder: str
    # The API's own, so that a file has the same fields and rules as a request.
    serializer: type[DefinitionSerializer]
    fields: tuple[str, ...]
    page: str
    # What an export takes along with a row.
    needs: Callable[[Any], Iterable[Definition]] = lambda row: ()
    # Called on a row that holds the file's values, before it is saved.
    adjust: Callable[[Any], None] = lambda row: None
    # Fields that are particular to one install. An export leaves them out, and a file without them changes nothing.
    kept_if_left_out: tuple[str, ...] = ()

    @property
    def model(self) -> type[Definition]:
        return self.serializer.Meta.model

    @property
    def name(self) -> str:
        return self.model.id_prefix

    @property
    def label(self) -> str:
        return self.name.replace("_", " ").capitalize()

    @property
    def rows(self) -> QuerySet[Any]:
        return self.model._default_manager.all()

    @property
    def fields_for_secrets(self) -> tuple[str, ...]:
        masked = self.model.address_fields if issubclass(self.model, MaskedDestination) else ()
        return (*self.model.secret_fields, *masked)

    def default(self, field: str) -> Any:
        if field in self.kept_if_left_out:
            return None
        return self.model._meta.get_field(field).get_default()  # type: ignore[union-attr]


def _behind_tools(tool_ids: Iterable[str]) -> Iterator[Definition]:
    for tool_id in tool_ids:
        toolset, _, tool = tool_id.partition(SEPARATOR)
        yield from StoredToolset.objects.filter(pk=toolset)
        yield from ToolMark.objects.filter(toolset=toolset, tool=tool)
        yield from Policy.objects.filter(toolset=toolset, tool__in=[tool, EVERY_TOOL])


def _named_in_prompt(agent: agents.Agent) -> Iterator[Definition]:
    """The agents and graphs that it is told to call. A model chooses them, so only its prompt can name them."""
    words = set(re.findall(r"[\w-]+", " ".join(agent.system_prompt)))
    if {"system__invoke_agent", "system__switch_to_agent"} & set(agent.tools):
        yield from (other for other in agents.Agent.objects.all() if other.id in words)
    if "workspace_ext__invoke_graph" in agent.tools:
        yield from (graph for graph in graphs.Graph.objects.all() if graph.id in words)


def _behind_nodes(graph: graphs.Graph) -> Iterator[Definition]:
    for node in graph.leaves():
        if isinstance(node, AgentNode):
            yield from agents.Agent.objects.filter(pk=node.agent)
        elif isinstance(node, GraphNode):
            yield from graphs.Graph.objects.filter(pk=node.graph)
        elif isinstance(node, ToolNode):
            yield from _behind_tools([node.tool])


MARK_FIELDS = ("toolset", "tool", "trusted", "acts", "targets")
CHECK_FIELDS = ("agent", "description", *replays.SCRIPT, *replays.EXPECTATIONS)

# Each may refer to those above it.
KINDS = [
    Kind(
        "groups",
        GroupSerializer,
        ("description", "sso_value", "members"),
        "groups:detail",
        kept_if_left_out=("members",),
    ),
    Kind("toolsets", ToolsetSerializer, TOOLSET_FIELDS, "toolsets:detail"),
    Kind("marks", ToolMarkSerializer, MARK_FIELDS, "toolsets:mark"),
    Kind("policies", PolicySerializer, POLICY_FIELDS, "toolsets:policy_edit"),
    Kind("search_services", SearchServiceSerializer, ("kind", "url", "api_key"), "web:search_edit"),
    Kind("skills", SkillSerializer, skills.SETTINGS, "skills:detail"),
    Kind("repositories", RepositorySerializer, ("url", "token", "groups"), "workspaces:repository_edit"),
    Kind("collections", CollectionSerializer, knowledge.SETTINGS, "knowledge:detail"),
    Kind(
        "agents",
        AgentSerializer,
        agents.SETTINGS,
        "agents:config",
        needs=lambda agent: [
            *_behind_tools(agent.callable_tools),
            *skills.Skill.objects.filter(id__in=agent.skills),
            *knowledge.Collection.objects.filter(id__in=agent.collections),
            *agent.checks.all(),
            *_named_in_prompt(agent),
        ],
        adjust=denials.leave_out_denied,
    ),
    Kind(
        "checks",
        CheckSerializer,
        CHECK_FIELDS,
        "replays:check_edit",
        needs=lambda check: _behind_tools([*check.must_call, *check.must_not_call]),
    ),
    Kind("graphs", GraphSerializer, graphs.SETTINGS, "graphs:detail", needs=_behind_nodes),
    Kind(
        "triggers",
        TriggerSerializer,
        (*triggers.SETTINGS, "secret"),
        "triggers:detail",
        lambda row: filter(None, [row.target, row.repository]),
    ),
]


def kind_of(row: Definition) -> Kind:
    return next(kind for kind in KINDS if isinstance(row, kind.model))
