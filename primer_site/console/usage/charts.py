"""The four measures, as bars."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from agents.budgets.ledger import Total
from agents.budgets.templatetags.money import cost_of
from primer_site.console.usage.report import Group
from primer_site.core.templatetags.console import duration


@dataclass(frozen=True)
class Measure:
    name: str
    size: Callable[[Total], float]
    words: Callable[[Total], str]
    is_money: bool = False


MEASURES = (
    Measure(
        "Tokens", lambda total: total.tokens, lambda total: "≈ " * bool(total.estimated_calls) + f"{total.tokens:,}"
    ),
    Measure("Cost", lambda total: total.known_cost, cost_of, is_money=True),
    Measure("Model time", lambda total: total.seconds, lambda total: duration(total.seconds)),
    Measure("Failed turns", lambda total: total.failures, lambda total: f"{total.failures:,}"),
)


@dataclass(frozen=True)
class Bar:
    key: str
    words: str
    # Of the largest bar.
    percent: float
    # Some of its calls have no price, so the true bar is longer.
    is_partial: bool


@dataclass(frozen=True)
class Chart:
    name: str
    total: str
    bars: list[Bar]

    @property
    def highest(self) -> Bar | None:
        return next((bar for bar in self.bars if bar.percent == 100), None)


def charts_of(groups: Sequence[Group], total: Total) -> list[Chart]:
    return [Chart(measure.name, measure.words(total), _bars(measure, groups)) for measure in MEASURES]


def _bars(measure: Measure, groups: Sequence[Group]) -> list[Bar]:
    largest = max((measure.size(group.total) for group in groups), default=0) or 1
    return [
        Bar(
            group.key,
            measure.words(group.total),
            round(100 * measure.size(group.total) / largest, 2),
            measure.is_money and group.total.cost is None,
        )
        for group in groups
    ]
