"""What a rejected approval keeps from starting.

An edge out of it that was not followed bars its target, whatever other branch arrives there, except one that came
through that same rejection, as an escalation does. Only an approval's latest answer counts.
"""

from collections.abc import Collection
from dataclasses import dataclass


@dataclass(frozen=True)
class Rejections:
    # By approval node: the nodes that it `bars`, and those whose latest start came `through` it. It is stored as JSON.
    standing: dict[str, dict[str, list[str]]]

    def note_answer(self, approval: str, is_rejected: bool, not_followed: Collection[str]) -> None:
        self.standing.pop(approval, None)
        if is_rejected:
            self.standing[approval] = {"bars": sorted(not_followed), "through": []}

    def let_start(self, node: str, sources: Collection[str]) -> bool:
        """Whether the node may start, now that branches have arrived from these nodes."""
        came_through = {
            approval: not {approval, *rejection["through"]}.isdisjoint(sources)
            for approval, rejection in self.standing.items()
        }
        if any(node in each["bars"] and not came_through[approval] for approval, each in self.standing.items()):
            return False
        for approval, rejection in self.standing.items():
            others = [each for each in rejection["through"] if each != node]
            rejection["through"] = [*others, node] if came_through[approval] else others
        return True
