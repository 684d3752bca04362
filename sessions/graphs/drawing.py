"""What static/graphs/drawing.js draws: a graph's boxes and arrows, for a draft or for a walk."""

from collections.abc import Iterator
from typing import Any

from django.db.models import Count, Max

from agents.runs.models import RunStatus
from primer_site.core.formats.yaml_files import Document
from sessions.graphs import limits
from sessions.graphs.models import GraphVersion, NodeRun, Walk
from sessions.graphs.source import Draft

LONGEST_LABEL = 200

Drawing = dict[str, Any]


def of_draft(draft: Draft) -> Drawing | None:
    """As much as can be drawn of a graph that is still being written."""
    if draft.document is None:
        return None
    fields = draft.document.value
    drawing = _drawing(fields.get("start"), fields.get("nodes"), fields.get("edges"))
    wrong_lines = {mistake.line for mistake in draft.mistakes}
    for box in drawing["nodes"]:
        node = draft.document.parts["nodes"].parts[box["index"]]
        is_wrong = not wrong_lines.isdisjoint(_lines_of(node))
        box |= {"line": node.line, "state": "invalid" if is_wrong else ""}
    return drawing


def of_walk(walk: Walk, version: GraphVersion) -> Drawing:
    """Each node in the state of its latest start."""
    starts = {
        row["node"]: row for row in walk.node_runs.order_by().values("node").annotate(n=Count("id"), last=Max("id"))
    }
    heavy = ("input", "output", "run__output")
    latest = NodeRun.objects.filter(id__in=[row["last"] for row in starts.values()]).select_related("run").defer(*heavy)
    by_node = {node_run.node: node_run for node_run in latest}
    maps = Walk.objects.filter(run__parent=walk.run_id, version=None).only("node_count", "begun_count", "open_count")
    progress = {each.run_id: f"{each.begun_count - each.open_count:,} of {each.node_count:,}" for each in maps}
    active = {node for node, node_run in by_node.items() if node_run.status != NodeRun.Status.COMPLETED}
    active |= {*walk.due, *walk.unrouted, *(version.plan.edges[index].target for index in walk.arrived)}
    ahead = set() if walk.run.status == RunStatus.COMPLETED else version.plan.reachable_from(active)

    drawing = _drawing(version.start, version.nodes, version.edges)
    for box in drawing["nodes"]:
        if node_run := by_node.get(box["id"]):
            times = starts[node_run.node]["n"]
            note = progress.get(node_run.run_id or "") or (f"{times} times" if times > 1 else "")
            box |= {"state": node_run.state, "note": note}
        else:
            box["state"] = "pending" if box["id"] in ahead else "skipped"
        if box["id"] == walk.node_without_input:
            box["state"] = NodeRun.Status.FAILED
    return drawing


def _drawing(start: Any, nodes: Any, edges: Any) -> Drawing:
    boxes: dict[str, dict[str, Any]] = {}
    for index, node in _mappings(nodes, limits.MAX_NODES):
        if name := _label(node.get("id")):
            boxes.setdefault(name, {"id": name, "index": index, "detail": _summary(node)})
    arrows = [
        {end: _label(edge.get(end)) for end in ("from", "to", "when")} for _, edge in _mappings(edges, limits.MAX_EDGES)
    ]
    joined = [arrow for arrow in arrows if arrow["from"] in boxes and arrow["to"] in boxes]
    return {"start": _label(start), "nodes": list(boxes.values()), "edges": joined}


def _mappings(values: Any, most: int) -> list[tuple[int, dict[str, Any]]]:
    listed = values[:most] if isinstance(values, list) else []
    return [(index, value) for index, value in enumerate(listed) if isinstance(value, dict)]


def _summary(node: dict[str, Any]) -> str:
    """Its kind, and what it runs: the field that is named after the kind."""
    kind = _label(node.get("kind"))
    subject = _summary(node["node"]) if isinstance(node.get("node"), dict) else _label(node.get(kind))
    return f"{kind} · {subject}" if subject else kind


def _label(value: Any) -> str:
    return value[:LONGEST_LABEL] if isinstance(value, str) else ""


def _lines_of(document: Document) -> Iterator[int]:
    yield document.line
    for part in document.parts.values():
        yield from _lines_of(part)
