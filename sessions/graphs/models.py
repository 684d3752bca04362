import json
from collections import defaultdict
from datetime import datetime
from functools import cached_property
from typing import Any

from django.core.exceptions import ValidationError
from django.core.validators import MaxLengthValidator, MaxValueValidator, MinValueValidator
from django.db import models, transaction
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from agents.models import Agent
from agents.runs.models import Run, RunStatus
from primer_site.core.definitions.base import VersionedDefinition
from primer_site.core.fields import GroupList, JSONText
from primer_site.core.models import Role, User
from sessions.graphs import limits
from sessions.graphs.checking import Problem, problems_in
from sessions.graphs.nodes import AgentNode, Edge, GraphNode, Node, ToolNode, innermost, read_node
from sessions.graphs.plan import Plan
from toolsets.access import require_use_of

SETTINGS = ("description", "min_role", "groups", "max_steps", "start", "nodes", "edges", "output")
MAX_PROBLEMS_NAMED = 20


class Settings(models.Model):
    """What a graph and its versions both hold."""

    description = models.TextField(blank=True, validators=[MaxLengthValidator(limits.MAX_DESCRIPTION_LENGTH)])
    min_role = models.CharField("minimum role", max_length=10, choices=Role, default=Role.MEMBER)
    groups = GroupList(help_text="Only their members can see and run it, beside operators. With none, everyone can.")
    max_steps = models.PositiveIntegerField(
        default=limits.DEFAULT_STEPS,
        validators=[MinValueValidator(1), MaxValueValidator(limits.MAX_STEPS)],
        help_text="How many times one run may start a node. A map counts as one.",
    )
    start = models.CharField(max_length=63)
    nodes = JSONText(default=list, blank=True)
    edges = JSONText(default=list, blank=True)
    output = JSONText(null=True, blank=True)

    class Meta:
        abstract = True

    def settings(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in SETTINGS}

    def has_settings(self, settings: dict[str, Any]) -> bool:
        # Compared as JSON, since to Python 1 equals true.
        return json.dumps(self.settings()) == json.dumps(settings)

    def leaves(self) -> list[Node]:
        """The nodes, with each map's own node in its place."""
        return [innermost(read_node(node)) for node in self.nodes]

    def own_tools(self) -> list[str]:
        return [node.tool for node in self.leaves() if isinstance(node, ToolNode)]

    def all_tools(self) -> set[str]:
        """Also those of the agents and graphs that its nodes run, as these are now."""
        tools, waiting, seen = set[str](), [self], set[str]()
        for graph in waiting:
            nodes = graph.leaves()
            agents = Agent.objects.filter(id__in=[node.agent for node in nodes if isinstance(node, AgentNode)])
            tools.update(graph.own_tools(), *agents.values_list("tools", flat=True))
            nested = {node.graph for node in nodes if isinstance(node, GraphNode)} - seen
            seen |= nested
            waiting += Graph.objects.filter(id__in=nested)
        return tools


class Graph(VersionedDefinition, Settings):
    id_prefix = "graph"

    # The YAML that it was last saved from, with its comments. It may be out of date.
    source = models.TextField(blank=True, editable=False)

    class Meta(VersionedDefinition.Meta):
        pass

    def __str__(self) -> str:
        return self.id

    def get_absolute_url(self) -> str:
        return reverse("graphs:detail", args=[self.id])

    def version_at(self, moment: datetime | None) -> "GraphVersion":
        """The version in force at `moment`, or now. For a moment before the graph existed, its first."""
        return self.versions.filter(created_at__lte=moment or timezone.now()).first() or self.versions.earliest(
            "number"
        )

    def problems(self) -> list[Problem]:
        def graph_exists(graph_id: str) -> bool:
            is_coming = graph_id == self.id or Graph(id=graph_id).mention in self.changed_with
            return is_coming or Graph.objects.filter(id=graph_id).exists()

        return problems_in(self.start, self.nodes, self.edges, self.output, graph_exists)

    def clean(self) -> None:
        self.edges = [] if self.edges is None else self.edges
        errors = defaultdict(list)
        for problem in self.problems()[:MAX_PROBLEMS_NAMED]:
            errors[str(problem.path[0])].append(ValidationError(str(problem), "invalid"))
        if errors:
            raise ValidationError(dict(errors))

    @transaction.atomic
    def commit(self, actor: User | None) -> None:
        """Also refuses an edit of an outdated instance, and writes a version if anything changed."""
        before = None if self._state.adding else self.lock(self.pk)
        if before:
            before.require_version(self.version)
            require_use_of(before.own_tools(), actor, "change a graph that has")
        super().commit(actor)
        require_use_of(self.own_tools(), actor, "use")
        if before is None or not before.has_settings(self.settings()):
            self.version += 1
            author = actor.username if actor else ""
            self.versions.create(graph_name=self.id, number=self.version, created_by=author, **self.settings())
            self.save(update_fields=["version"])

    def restore(self, version: "GraphVersion", actor: User | None) -> None:
        """Who may run it stays as it is now."""
        for name, value in (version.settings() | {"groups": self.groups}).items():
            setattr(self, name, value)
        self.commit(actor)


class GraphVersion(Settings):
    graph = models.ForeignKey(Graph, models.SET_NULL, null=True, related_name="versions")
    graph_name = models.CharField(max_length=63, db_index=True)
    number = models.PositiveIntegerField()
    created_by = models.CharField(max_length=150, blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-number"]
        constraints = [models.UniqueConstraint(fields=["graph", "number"], name="one_graph_version_of_each_number")]

    def __str__(self) -> str:
        return f"{self.graph_name} v{self.number}"

    @cached_property
    def plan(self) -> Plan:
        return Plan(self.start, map(read_node, self.nodes), [Edge.model_validate(edge) for edge in self.edges])


class Walk(models.Model):
    """Where a run of a graph, or of a map, has got to. It is changed only with the run's tree locked."""

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True, related_name="walk")
    # A graph has a version, and a map has its node.
    version = models.ForeignKey(GraphVersion, models.PROTECT, null=True, blank=True, related_name="+")
    map_node = JSONText(null=True, blank=True)
    input = JSONText(null=True, blank=True)

    # Each node's latest output.
    outputs = JSONText(default=dict)
    # Nodes that have ended and whose edges are still to be followed, edges followed into a join, and nodes to start.
    unrouted = JSONText(default=list)
    arrived = JSONText(default=list)
    due = JSONText(default=list)
    # See `rejections.Rejections`.
    rejections = JSONText(default=dict)
    steps = models.PositiveIntegerField(default=0)
    # Counts of node runs: all that exist, those that have begun, and those begun that have no output yet.
    node_count = models.PositiveIntegerField(default=0)
    begun_count = models.PositiveIntegerField(default=0)
    open_count = models.PositiveIntegerField(default=0)
    # Set from a failure until the work still under way has ended, when the run fails with it.
    error_code = models.CharField(max_length=40, blank=True)
    error_detail = models.TextField(blank=True)

    class Meta:
        indexes = [models.Index(fields=["error_code"], condition=Q(error_code__gt=""), name="failing_walks")]

    def __str__(self) -> str:
        return self.run_id

    @property
    def node_without_input(self) -> str:
        """The node that failed before it could start, since its expressions had no value. It stays due for a retry."""
        return self.due[0] if self.run.error_code == "bad_expression" and self.due and not self.unrouted else ""


class NodeRun(models.Model):
    """One start of a node, or one item of a map."""

    class Status(models.TextChoices):
        PENDING = "pending"
        RUNNING = "running"
        COMPLETED = "completed"
        FAILED = "failed"

    walk = models.ForeignKey(Walk, models.CASCADE, related_name="node_runs", db_index=False)
    position = models.PositiveIntegerField()
    # Empty for a map's item.
    node = models.CharField(max_length=63, blank=True)
    status = models.CharField(max_length=10, choices=Status, default=Status.PENDING)
    input = JSONText(null=True, blank=True)
    output = JSONText(null=True, blank=True)
    error = models.TextField(blank=True)
    # On an approval that was rejected: by whom, and why.
    rejection = models.TextField(blank=True)
    # The latest child run that does its work.
    run = models.OneToOneField(Run, models.CASCADE, null=True, blank=True, related_name="node_run")

    class Meta:
        ordering = ["position"]
        constraints = [models.UniqueConstraint(fields=["walk", "position"], name="one_node_run_per_position")]

    def __str__(self) -> str:
        return self.node or f"item {self.position + 1}"

    @property
    def state(self) -> str:
        """Its status as people read it. A node that a retry could go on from stays `running` in its row."""
        if self.rejection:
            return "rejected"
        if self.status != self.Status.RUNNING or self.run is None:
            return self.status
        if not self.run.is_live:
            return RunStatus.CANCELLED
        return RunStatus.PARKED if self.run.open_items else self.status
