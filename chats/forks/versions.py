"""Stepping between the versions of a chat."""

from dataclasses import dataclass

from agents.runs.models import Transcript
from chats.models import Chat


@dataclass(frozen=True)
class Stepper:
    """One version among several, with the ids of its neighbours."""

    number: int
    count: int
    previous: str
    next: str

    @classmethod
    def at(cls, place: int, ids: list[str]) -> "Stepper":
        padded = ["", *ids, ""]
        return cls(place + 1, len(ids), padded[place], padded[place + 2])


def among_all(home: Transcript) -> Stepper | None:
    if not home.family:
        return None
    ids = list(Chat.objects.versions_of(home).order_by("transcript__created_at").values_list("pk", flat=True))
    return Stepper.at(ids.index(home.id), ids) if len(ids) > 1 and home.id in ids else None


def by_seq(home: Transcript) -> dict[int, Stepper]:
    """At each message where versions part that agree until then. A step leads to the last active of its branch."""
    if not home.family:
        return {}
    points = dict(Chat.objects.versions_of(home).order_by("transcript__updated_at").values_list("pk", "fork_points"))
    own, steppers = points.get(home.id, []), {}
    for seq in {seq for each in points.values() for seq, _ in each}:
        # Each branch is known by the time of its fork, and the original by 0.
        branches = {
            dict(each).get(seq, 0): chat for chat, each in points.items() if _until(each, seq) == _until(own, seq)
        }
        if len(times := sorted(branches)) > 1:
            steppers[seq] = Stepper.at(times.index(dict(own).get(seq, 0)), [branches[each] for each in times])
    return steppers


def _until(points: list[list[int]], seq: int) -> list[list[int]]:
    return [point for point in points if point[0] < seq]
