"""A graph as YAML: the fields of the API, with each problem put at its line."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from django.core.exceptions import ValidationError

from primer_site.core.formats.yaml_files import Document, YamlError, clean_text, read_yaml, write_yaml
from sessions.graphs.checking import Problem
from sessions.graphs.models import SETTINGS, Graph

REQUIRED = ("start", "nodes", "output")
FIELDS = ("id", *SETTINGS)


@dataclass(frozen=True, order=True)
class Mistake:
    line: int
    detail: str


@dataclass(frozen=True)
class Draft:
    # None if the text is not YAML, or not a mapping.
    document: Document | None
    mistakes: list[Mistake]


def source_of(graph: Graph) -> str:
    """The text that it was saved from, comments and all, unless it has since been changed some other way."""
    with suppress(YamlError):
        saved = read_yaml(graph.source).value
        if isinstance(saved, dict) and graph.has_settings(_settings_in(saved)):
            return graph.source
    defaults = Graph().settings()
    chosen = {name: value for name, value in graph.settings().items() if name in REQUIRED or value != defaults[name]}
    return write_yaml({"id": graph.id} | chosen)


def fill_from(graph: Graph, text: str) -> Draft:
    """Set the graph's fields, and save nothing. If the draft has no mistakes, the graph is ready to commit."""
    try:
        document = read_yaml(text)
    except YamlError as error:
        return Draft(None, [Mistake(error.line, error.detail)])
    if not isinstance(fields := document.value, dict):
        return Draft(None, [Mistake(document.line, "A graph is a mapping with start, nodes, edges and output.")])
    for name, value in _settings_in(fields).items():
        setattr(graph, name, value)
    graph.source = clean_text(text)
    if graph._state.adding:
        graph.id = "" if fields.get("id") is None else fields["id"]
    problems = _field_problems(graph, fields)
    named = {problem.path[0] for problem in problems}
    if named.isdisjoint(["start", "nodes"]):
        problems += graph.problems()
    return Draft(document, sorted(Mistake(document.line_of(each.path), str(each)) for each in problems))


def _settings_in(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: default if fields.get(name) is None else fields[name] for name, default in Graph().settings().items()}


def _field_problems(graph: Graph, fields: dict[str, Any]) -> list[Problem]:
    details = {name: f"There is no such field. A graph has {', '.join(FIELDS)}." for name in fields.keys() - FIELDS}
    details |= {name: "This field is required." for name in REQUIRED if fields.get(name) is None}
    if not graph._state.adding and str(fields.get("id") or graph.id) != graph.id:
        details["id"] = f"An ID cannot be changed, and this graph's is {graph.id}."
    for name in ("id", "description", "min_role", "max_steps", "start"):
        if isinstance(fields.get(name), list | dict):
            details[name] = "Give one value here."
    for check in (graph.clean_fields, graph.validate_unique):
        try:
            check(exclude=set(details))
        except ValidationError as error:
            details |= {name: " ".join(messages) for name, messages in error.message_dict.items()}
    return [Problem((name,), detail) for name, detail in details.items()]
