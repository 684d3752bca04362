"""A graph's shape: which edges go back, and when a join may go ahead."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence

from sessions.graphs.nodes import Edge, Node


class Plan:
    """Edges are known by their place in the list."""

    def __init__(self, start: str, nodes: Iterable[Node], edges: Sequence[Edge]) -> None:
        self.start, self.nodes, self.edges = start, {node.id: node for node in nodes}, edges
        self.out: defaultdict[str, list[int]] = defaultdict(list)
        for index, edge in enumerate(edges):
            self.out[edge.source].append(index)
        self.back: set[int] = set()
        # The reachable nodes, each before all that it leads forward to.
        self.order: list[str] = []
        self._visit(start, [])
        self.into: defaultdict[str, list[int]] = defaultdict(list)
        for index, edge in enumerate(edges):
            if index not in self.back:
                self.into[edge.target].append(index)
        self._ahead = {node: self._reach([node], lambda index: index not in self.back) for node in self.order}

    def _visit(self, node: str, above: list[str]) -> None:
        for index in self.out[node]:
            target = self.edges[index].target
            if target == node or target in above:
                self.back.add(index)
            elif target not in self.order:
                self._visit(target, [*above, node])
        self.order.insert(0, node)

    def _reach(self, starts: Iterable[str], may_follow: Callable[[int], bool]) -> set[str]:
        reached, frontier = set(starts), list(starts)
        while frontier:
            for index in self.out[frontier.pop()]:
                if may_follow(index) and (target := self.edges[index].target) not in reached:
                    reached.add(target)
                    frontier.append(target)
        return reached

    def reachable_from(self, nodes: Collection[str]) -> set[str]:
        return self._reach(nodes, lambda index: True)

    def is_join(self, node: str) -> bool:
        return len(self.into[node]) > 1

    def may_start(self, node: str, arrived: Collection[int], active: Collection[str]) -> bool:
        """Whether no branch can still come in along an edge that is not in `arrived`, or is on its way in anew."""
        sources = {self.edges[index].source for index in self.into[node]}
        if self.is_join(node) and any(sources & self._ahead[other] for other in active):
            return False
        missing = [index for index in self.into[node] if index not in arrived]
        if not missing:
            return True

        def leads_here_in_this_round(index: int) -> bool:
            edge = self.edges[index]
            loops_around = index in self.back and node in self._ahead[edge.target] and edge.source in self._ahead[node]
            return edge.target != node and not loops_around

        coming = self._reach([other for other in active if other != node], leads_here_in_this_round)
        return not any(self.edges[index].source in coming for index in missing)
