"""Walking a graph or a map. A node's end is stored, and what follows it is started, in one transaction."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from typing import TypeVar

from agents.runs.engine.lifecycle import complete, fail
from agents.runs.models import InboxItem, Run, RunStatus
from agents.runs.state.tree import Tree, locked
from primer_site.core.formats import cel
from primer_site.core.formats.cel import CelError
from primer_site.core.formats.interpolation import as_text
from primer_site.core.runtime.failure_isolation import sweep_rows
from sessions.graphs import limits
from sessions.graphs.expressions import Scope
from sessions.graphs.models import Graph, GraphVersion, NodeRun, Walk
from sessions.graphs.nodes import ApprovalNode, Node, read_node
from sessions.graphs.plan import Plan
from sessions.graphs.rejections import Rejections
from sessions.graphs.starting import NodeError, resume_node, start_node, take_output

OPEN = (NodeRun.Status.RUNNING, NodeRun.Status.FAILED)
PROGRESS = (
    *("outputs", "unrouted", "arrived", "due", "rejections", "steps"),
    *("node_count", "begun_count", "open_count", "error_code", "error_detail"),
)
T = TypeVar("T")
NODE_PROGRESS = ("status", "output", "error", "rejection", "run_id")


def next_move(tree: Tree, run: Run, in_hand: Collection[str]) -> None:
    Walker(tree, run).advance()


def child_ended(tree: Tree, run: Run, child: Run) -> None:
    walker = Walker(tree, run)
    walker.take_child(child)
    walker.advance()


def retried(tree: Tree, run: Run) -> None:
    Walker(tree, run).resume()


def graph_of(run: Run) -> Graph | None:
    return (
        Graph.objects.filter(versions__in=Walk.objects.filter(run=run.id).values("version"))
        .only("min_role", "groups")
        .first()
    )


def fail_walks_at_rest() -> None:
    """A failing run waits for work under way beside the failure, and that work may park and never end."""
    sweep_rows(Run.objects.filter(walk__error_code__gt="").only("home"), _fail_if_at_rest)


def _fail_if_at_rest(seen: Run) -> None:
    with locked(seen.home_id) as tree:
        run = tree.get(Run, seen.id)
        if run.is_live:
            Walker(tree, run).advance()
        else:
            Walk.objects.filter(run=run).update(error_code="", error_detail="")


@lru_cache(maxsize=128)
def _version(version_id: int) -> GraphVersion:
    """Versions never change."""
    return GraphVersion.objects.get(pk=version_id)


class Walker:
    def __init__(self, tree: Tree, run: Run) -> None:
        self.tree, self.run = tree, run
        self.walk = Walk.objects.get(run_id=run.id)
        self.scope = Scope(self.walk.input, self.walk.outputs)
        self.rejections = Rejections(self.walk.rejections)

    def compute(self, work: Callable[[], T], *what: object) -> T:
        """For expressions. The outputs that they read change only when a node completes."""
        completed = self.walk.begun_count - self.walk.open_count
        return cel.compute(work, key=lambda: (self.run.id, completed, *what))

    @property
    def version(self) -> GraphVersion:
        return _version(self.walk.version_id)

    @property
    def plan(self) -> Plan:
        return self.version.plan

    def node_of(self, node_run: NodeRun) -> Node:
        return self.plan.nodes[node_run.node] if node_run.node else read_node(self.walk.map_node["node"])

    def advance(self) -> None:
        walk, output, is_done = self.walk, None, False
        if not walk.error_code and not self.something_above_is_failing():
            with self.noting_failure():
                if walk.map_node:
                    self.start_items()
                else:
                    self.start_nodes()
                if not walk.open_count and not walk.error_code:
                    output, is_done = self.output(), True
        error = None
        if walk.error_code and not self.is_busy():
            error, walk.error_code, walk.error_detail = (walk.error_code, walk.error_detail), "", ""
        walk.save(update_fields=PROGRESS)
        if error:
            fail(self.tree, self.run, *error)
        elif is_done:
            complete(self.tree, self.run, output)

    def take_child(self, child: Run) -> None:
        node_run = NodeRun.objects.get(run_id=child.id)
        node = self.node_of(node_run)
        with self.noting_failure(node_run):
            if isinstance(node, ApprovalNode) and child.output is False:
                (item,) = self.tree.find(InboxItem, run_id=child.id)
                node_run.rejection = f"It was rejected by {item.decided_by}. {item.reason}".strip()
                if not self.has_conditions(node_run.node):
                    raise NodeError(node_run.rejection, "rejected")
            take_output(self.tree, self.run, node, node_run, child)
        if node_run.status == NodeRun.Status.COMPLETED:
            self.walk.open_count -= 1
            if node_run.node:
                self.walk.outputs[node_run.node] = node_run.output
                self.walk.unrouted.append(node_run.node)

    def resume(self) -> None:
        self.walk.steps, self.walk.error_code, self.walk.error_detail = 0, "", ""
        for node_run in NodeRun.objects.filter(walk_id=self.run.id, status__in=OPEN):
            with self.noting_failure(node_run):
                resume_node(self.tree, self.run, self.node_of(node_run), node_run)
        self.walk.save(update_fields=PROGRESS)

    @contextmanager
    def noting_failure(self, node_run: NodeRun | None = None) -> Iterator[None]:
        """Also saves the node run."""
        try:
            yield
        except (NodeError, CelError) as error:
            if node_run:
                node_run.status, node_run.error = NodeRun.Status.FAILED, str(error)
            if not self.walk.error_code:
                self.walk.error_code = error.code if isinstance(error, NodeError) else "bad_expression"
                self.walk.error_detail = f"At {node_run}: {error}" if node_run else str(error)
        if node_run:
            node_run.save(update_fields=NODE_PROGRESS)

    def something_above_is_failing(self) -> bool:
        above = self.run.lineage[:-1]
        return bool(above) and Walk.objects.filter(run_id__in=above, error_code__gt="").exists()

    def is_busy(self) -> bool:
        """Cutting off a call that is under way would leave its outcome unknown."""
        self.tree.save()
        below = Run.objects.under(self.run).exclude(id=self.run.id)
        return below.filter(status__in=[RunStatus.QUEUED, RunStatus.RUNNING]).exists()

    def begin(self, node_run: NodeRun) -> None:
        self.walk.begun_count += 1
        self.walk.open_count += 1
        with self.noting_failure(node_run):
            start_node(self.tree, self.run, self.node_of(node_run), node_run)

    def output(self) -> object:
        if self.walk.map_node:
            output = list(NodeRun.objects.filter(walk=self.walk).values_list("output", flat=True))
        else:
            output = self.compute(partial(self.scope.fill, self.version.output), "output")
        return _within_limit(output, "The output")

    def start_items(self) -> None:
        walk = self.walk
        room = (walk.map_node["max_parallel"] or limits.DEFAULT_PARALLEL) - walk.open_count
        next_up = {"position__gte": walk.begun_count, "position__lt": walk.begun_count + room}
        for node_run in sorted(NodeRun.objects.filter(walk_id=walk.run_id, **next_up), key=lambda each: each.position):
            if not walk.error_code:
                self.begin(node_run)

    def start_nodes(self) -> None:
        walk = self.walk
        while walk.unrouted:
            self.route(walk.unrouted[0])
            del walk.unrouted[0]
        self.release_joins()
        while walk.due and not walk.error_code:
            if walk.steps >= self.version.max_steps:
                raise NodeError(f"The graph reached its limit of {self.version.max_steps} steps.", "max_steps")
            node_run = NodeRun(walk_id=walk.run_id, position=walk.node_count, node=walk.due[0])
            try:
                given = self.compute(partial(self.node_of(node_run).prepare, self.scope), "input", node_run.node)
                node_run.input = _within_limit(given, "Its input")
            except CelError as error:
                raise CelError(f"At {node_run}: {error}") from error
            del walk.due[0]
            walk.steps += 1
            walk.node_count += 1
            node_run.save()
            self.begin(node_run)

    def has_conditions(self, node_id: str) -> bool:
        return bool(node_id) and any(self.plan.edges[index].when for index in self.plan.out[node_id])

    def route(self, node_id: str) -> None:
        """Follow the edges out of a node that has ended."""
        edges, is_approval = self.plan.edges, isinstance(self.plan.nodes[node_id], ApprovalNode)
        is_rejected = is_approval and not self.walk.outputs[node_id]
        taken = self.compute(partial(self.edges_taken, node_id, is_rejected), "edges", node_id)
        if is_approval:
            targets, reached = ({edges[index].target for index in each} for each in (self.plan.out[node_id], taken))
            self.rejections.note_answer(node_id, is_rejected, targets - reached)
        self.walk.arrived += [index for index in taken if index not in self.plan.back]
        # Two reasons to go back to a node start it once.
        earlier = dict.fromkeys(edges[index].target for index in taken if index in self.plan.back)
        self.walk.due += [node for node in earlier if self.rejections.let_start(node, [node_id])]

    def edges_taken(self, node_id: str, is_rejected: bool) -> list[int]:
        # After a rejection only a condition can lead on, so that a plain edge never runs what was refused.
        conditions = {index: self.plan.edges[index].when for index in self.plan.out[node_id]}
        return [index for index, when in conditions.items() if (self.scope.holds(when) if when else not is_rejected)]

    def release_joins(self) -> None:
        walk, plan = self.walk, self.plan
        running = (
            [each.node for each in NodeRun.objects.filter(walk_id=walk.run_id, status__in=OPEN)]
            if walk.open_count
            else []
        )
        while waiting := sorted({plan.edges[index].target for index in walk.arrived}, key=plan.order.index):
            active = {*running, *walk.due, *waiting}
            ready = [node for node in waiting if plan.may_start(node, walk.arrived, active)]
            if not ready and (running or walk.due):
                return
            # Joins in tangled loops can wait for each other. The earliest then goes first.
            for node in ready or waiting[:1]:
                arrivals = [index for index in walk.arrived if index in plan.into[node]]
                walk.arrived = [index for index in walk.arrived if index not in arrivals]
                if self.rejections.let_start(node, [plan.edges[index].source for index in arrivals]):
                    # A branch that a loop sent round again has arrived twice, and a join takes both as one.
                    walk.due += [node] * (1 if plan.is_join(node) else len(arrivals))


def _within_limit(value: object, name: str) -> object:
    if len(as_text(value)) > limits.MAX_VALUE_LENGTH:
        raise CelError(f"{name} has more than {limits.MAX_VALUE_LENGTH:,} characters.")
    return value
