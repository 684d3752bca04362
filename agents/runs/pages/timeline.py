"""One level of a run's tree. The levels below it are read when a person opens them."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime

from django.utils import timezone

from agents.runs.models import Run, Step
from agents.runs.pages.entries import CallCard, cards_of
from primer_site.core.paging import page_of

STEPS_PER_PAGE = 25
CHILDREN_PER_PAGE = 50
THINNEST_BAR = 0.5


@dataclass(frozen=True)
class Branch:
    run: Run
    steps: list[tuple[Step, list[CallCard]]]
    # A graph's tool node makes a call with no step, and a graph starts runs with no call.
    lone_calls: list[CallCard]
    children: list[Run]
    page: int
    has_more: bool


def branch_of(run: Run, page: str = "") -> Branch:
    steps = page_of(run.steps.order_by("id"), page, STEPS_PER_PAGE)
    direct = run.children.filter(parent_call_id="").select_related("home").defer("output")
    children = page_of(direct.order_by("created_at", "id"), page, CHILDREN_PER_PAGE)
    by_step = defaultdict(list)
    for card in cards_of(run.calls.filter(step_number__in=[step.number for step in steps.rows if step.number])):
        by_step[card.call.step_number].append(card)
    lone_calls = cards_of(run.calls.all()) if not run.step_count and steps.number == 1 else []
    with_calls = [(step, by_step[step.number]) for step in steps.rows]
    return Branch(run, with_calls, lone_calls, children.rows, steps.number, steps.has_next or children.has_next)


def bar(top: Run, start: datetime, end: datetime | None) -> tuple[float, float]:
    """Its left edge and width, in percent of the top run's time. What has not ended reaches the present."""
    now = timezone.now()
    whole = max(((top.ended_at or now) - top.created_at).total_seconds(), 0.001)
    left, right = (100 * (moment - top.created_at).total_seconds() / whole for moment in (start, end or now))
    left = min(max(left, 0), 100 - THINNEST_BAR)
    return left, max(min(right, 100) - left, THINNEST_BAR)
