"""All that can be wrong with a graph before it runs. Each problem knows its place, so an editor can point at it."""

import json
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import Any

import pydantic

from agents.models import Agent
from primer_site.core.formats import cel
from primer_site.core.formats.interpolation import Path, dotted, expressions_in, strings_in
from sessions.graphs import limits
from sessions.graphs.expressions import VARIABLES, fields_read
from sessions.graphs.nodes import KINDS, AgentNode, Edge, GraphNode, MapNode, Node, ToolNode, read_node
from sessions.graphs.plan import Plan
from toolsets import catalog
from toolsets.schemas import validation

NODE_ID = re.compile(r"[a-z][a-z0-9_]{0,62}")


@dataclass(frozen=True)
class Problem:
    path: Path
    detail: str

    def __str__(self) -> str:
        return f"{dotted(self.path)}: {self.detail}"


def problems_in(start: Any, nodes: Any, edges: Any, output: Any, graph_exists: Callable[[str], bool]) -> list[Problem]:
    if problems := list(_size_problems(nodes, edges, output)):
        return problems
    read_nodes = [_read(read_node, node, ("nodes", index), problems) for index, node in enumerate(nodes)]
    read_edges = [_read(Edge.model_validate, edge, ("edges", index), problems) for index, edge in enumerate(edges)]
    return problems or list(_Checker(read_nodes, graph_exists).problems(start, read_edges, output))


def _size_problems(nodes: Any, edges: Any, output: Any) -> Iterator[Problem]:
    if not isinstance(nodes, list) or not 0 < len(nodes) <= limits.MAX_NODES:
        yield Problem(("nodes",), f"Give a list of 1 to {limits.MAX_NODES} nodes.")
    elif not isinstance(edges, list) or len(edges) > limits.MAX_EDGES:
        yield Problem(("edges",), f"Give a list of at most {limits.MAX_EDGES:,} edges.")
    elif len(json.dumps([nodes, edges, output], ensure_ascii=False)) > limits.MAX_DEFINITION_LENGTH:
        yield Problem(("nodes",), f"A graph may have {limits.MAX_DEFINITION_LENGTH:,} characters.")


def _read(reader: Callable[[Any], Any], value: Any, path: Path, problems: list[Problem]) -> Any:
    try:
        return reader(value)
    except pydantic.ValidationError as error:
        problems += (_shape_problem(path, each) for each in error.errors())
        return None


def _shape_problem(path: Path, error: Any) -> Problem:
    # Pydantic puts a node's kind in the path, before each of that node's fields.
    place = error["loc"][1::2] if path[0] == "nodes" else error["loc"]
    if error["type"].startswith("union_tag"):
        return Problem((*path, *place, "kind"), f"The kind must be one of {', '.join(KINDS)}.")
    words = {
        "missing": "This field is required.",
        "extra_forbidden": "There is no such field here.",
        "model_type": "Give an object.",
        "model_attributes_type": "Give an object.",
    }
    return Problem((*path, *place), words.get(error["type"], f"{error['msg']}."))


class _Checker:
    def __init__(self, nodes: list[Node], graph_exists: Callable[[str], bool]) -> None:
        self.nodes, self.graph_exists = nodes, graph_exists
        self.ids = [node.id for node in nodes]

    def problems(self, start: Any, edges: list[Edge], output: Any) -> Iterator[Problem]:
        for index, node in enumerate(self.nodes):
            if not NODE_ID.fullmatch(node.id):
                yield Problem(("nodes", index, "id"), f"The id {node.id!r} must match [a-z][a-z0-9_]*, up to 63 long.")
            elif self.ids.index(node.id) < index:
                yield Problem(("nodes", index, "id"), f"Two nodes have the id {node.id}.")
            yield from self.node_problems(node, ("nodes", index), VARIABLES)
        ends: list[tuple[Path, Any]] = [(("start",), start)]
        for index, edge in enumerate(edges):
            ends += [(("edges", index, "from"), edge.source), (("edges", index, "to"), edge.target)]
            if edge.when is not None:
                yield from self.expression_problems(edge.when, ("edges", index, "when"), VARIABLES)
        yield from self.template_problems(output, ("output",), VARIABLES)
        if unknown := [Problem(path, f"There is no node {name}.") for path, name in ends if name not in self.ids]:
            yield from unknown
            return
        reached = Plan(start, self.nodes, edges).order
        for index, name in enumerate(self.ids):
            if name not in reached:
                yield Problem(("nodes", index), f"The node {name} cannot be reached from {start}.")

    def node_problems(self, node: Node, path: Path, variables: Collection[str]) -> Iterator[Problem]:
        if isinstance(node, MapNode):
            yield from self.expression_problems(node.over, (*path, "over"), variables)
            if node.node.id:
                yield Problem((*path, "node", "id"), "A map's node has no id.")
            yield from self.node_problems(node.node, (*path, "node"), (*VARIABLES, "item"))
            return
        yield from self.template_problems(getattr(node, node.template_field), (*path, node.template_field), variables)
        if isinstance(node, AgentNode):
            if not Agent.objects.filter(id=node.agent).exists():
                yield Problem((*path, "agent"), f"There is no agent {node.agent}.")
            if flaw := validation.flaw(node.output_schema or {}):
                yield Problem((*path, "output_schema"), f"This is not a JSON Schema. It {flaw}")
        elif isinstance(node, ToolNode):
            if not catalog.find_tools([node.tool]):
                yield Problem((*path, "tool"), f"No toolset lists {node.tool}.")
            if not (isinstance(node.arguments, dict) or (isinstance(node.arguments, str) and "{{" in node.arguments)):
                yield Problem((*path, "arguments"), "Give an object, or one {{ }} that gives an object.")
        elif isinstance(node, GraphNode) and not self.graph_exists(node.graph):
            yield Problem((*path, "graph"), f"There is no graph {node.graph}.")

    def template_problems(self, value: Any, path: Path, variables: Collection[str]) -> Iterator[Problem]:
        for place, text in strings_in(value, path):
            try:
                for expression in expressions_in(text):
                    yield from self.expression_problems(expression, place, variables)
            except cel.CelError as error:
                yield Problem(place, str(error))

    def expression_problems(self, expression: str, path: Path, variables: Collection[str]) -> Iterator[Problem]:
        try:
            cel.check(expression, variables)
        except cel.CelError as error:
            yield Problem(path, f"In {expression[:80]!r}: {error}")
            return
        for name in sorted((fields_read(expression, "nodes") or set()).difference(self.ids)):
            yield Problem(path, f"There is no node {name}.")
