"""Usage over some days, narrowed and grouped as one person asked."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import timedelta
from itertools import product
from typing import Any

from django.utils import timezone
from django.utils.functional import cached_property
from rest_framework import serializers

from agents.budgets.daily_usage import lines_between
from agents.budgets.ledger import Line, Total, total_of
from primer_site.core.models import Role, User
from primer_site.core.text import MAX_SEARCH_LENGTH

DIMENSIONS = ("agent", "model", "user", "group", "end_user", "day")
NO_GROUP = "(no group)"
NO_END_USER = "(no end user)"
USUAL_DAYS = 30
MAX_DAYS = 366
YEARS = range(2000, 3000)


class UsageQuery(serializers.Serializer):
    first = serializers.DateField(required=False, help_text=f"In UTC. By default, the span is {USUAL_DAYS} days.")
    last = serializers.DateField(required=False, help_text="Included. Today by default.")
    by = serializers.ChoiceField(DIMENSIONS, default="agent")
    agent = serializers.CharField(required=False)
    model = serializers.CharField(required=False, help_text="As provider/model.")
    user = serializers.CharField(required=False)
    group = serializers.CharField(required=False, help_text="Its present members.")
    end_user = serializers.CharField(required=False)
    q = serializers.CharField(
        required=False, allow_blank=True, help_text="Keeps the groups whose name holds each of these words."
    )

    def validate(self, asked: dict[str, Any]) -> dict[str, Any]:
        for name in asked.keys() & {"first", "last"}:
            if asked[name].year not in YEARS:
                raise serializers.ValidationError({name: f"Give a year from {YEARS[0]} to {YEARS[-1]}."})
        last = asked.setdefault("last", timezone.now().date())
        first = asked.setdefault("first", last - timedelta(days=USUAL_DAYS - 1))
        if not 0 <= (last - first).days < MAX_DAYS:
            raise serializers.ValidationError({"first": f"Give a span of 1 to {MAX_DAYS} days, the earlier day first."})
        return asked


@dataclass(frozen=True)
class Group:
    key: str
    total: Total


class Report:
    """Operators see everyone's figures, and members their own. `asked` has passed UsageQuery."""

    def __init__(self, reader: User, asked: dict[str, Any]) -> None:
        self.first, self.last, self.by = asked["first"], asked["last"], asked["by"]
        username = "" if reader.has_role(Role.OPERATOR) else reader.username
        self.wanted = {name: asked[name] for name in DIMENSIONS if asked.get(name)}
        self.has_end_users = "end_user" in (self.by, *self.wanted)
        self.unnarrowed = lines_between(self.first, self.last + timedelta(days=1), username, self.has_end_users)
        self.words = asked.get("q", "")[:MAX_SEARCH_LENGTH].casefold().split()
        self.lines = [
            line for line in self.unnarrowed if all(self.kept_keys(line, name) for name in {*self.wanted, self.by})
        ]

    @cached_property
    def groups_of(self) -> dict[str, list[str]]:
        return dict(User.objects.values_list("username", "group_ids"))

    def keys_of(self, line: Line, dimension: str) -> list[str]:
        """One, except that someone in two groups counts in both."""
        if dimension == "end_user":
            return [line.end_user or NO_END_USER]
        if dimension == "group":
            return self.groups_of.get(line.user) or [NO_GROUP]
        return [f"{line.provider}/{line.model}" if dimension == "model" else str(getattr(line, dimension))]

    def kept_keys(self, line: Line, dimension: str) -> list[str]:
        keys = [key for key in self.keys_of(line, dimension) if self.wanted.get(dimension, key) == key]
        return [key for key in keys if dimension != self.by or all(word in key.casefold() for word in self.words)]

    def total(self) -> Total:
        return total_of(self.lines)

    def groups(self) -> list[Group]:
        """The largest first, or the latest."""
        groups = [Group(*pair) for pair in sorted(self.totals_by(self.by).items())]
        return groups[::-1] if self.by == "day" else sorted(groups, key=lambda group: -group.total.tokens)

    def each_day(self) -> list[Group]:
        totals = self.totals_by("day")
        days = (str(self.first + timedelta(days=offset)) for offset in range((self.last - self.first).days + 1))
        return [Group(day, totals.get(day, Total())) for day in days]

    def totals_by(self, *dimensions: str) -> dict[Any, Total]:
        """Keyed by a text for one dimension, and by a tuple for several."""
        lines = defaultdict(list)
        for line in self.lines:
            for key in product(*(self.kept_keys(line, dimension) for dimension in dimensions)):
                lines[key if len(key) > 1 else key[0]].append(line)
        return {key: total_of(group) for key, group in lines.items()}

    def values_of(self, dimension: str) -> list[str]:
        return sorted({key for line in self.unnarrowed for key in self.keys_of(line, dimension)})
