from datetime import date, timedelta
from decimal import Decimal
from typing import Any, Self

from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.urls import reverse

from agents.budgets import limits, locking
from agents.models import Agent
from agents.providers.models import Provider
from agents.runs.models import InboxItem, Run
from agents.runs.models.runs import TokenCounts
from primer_site.core.db import locks
from primer_site.core.definitions.base import Definition
from primer_site.core.fields import JSONText
from primer_site.core.groups.models import Group
from primer_site.core.models import User

LEAST_MONEY = Decimal(10) ** -limits.MONEY_PLACES


class Scope(models.TextChoices):
    TREE = "tree", "Each tree of runs"
    AGENT = "agent", "Each agent"
    USER = "user", "Each user"
    GROUP = "group", "Each group, shared by its members"
    END_USER = "end_user", "Each end user"


class Period(models.TextChoices):
    DAY = "day"
    MONTH = "month"


class MeteringDefinition(Definition):
    """Changing one affects the meters and holds of every conversation, so it takes the budget lock."""

    class Meta(Definition.Meta):
        abstract = True

    @classmethod
    def lock(cls, pk: str) -> Self | None:
        locks.take_definitions()
        locking.for_all_trees()
        return super().lock(pk)


class Budget(MeteringDefinition):
    id_prefix = "budget"

    description = models.CharField(max_length=limits.MAX_DESCRIPTION_LENGTH, blank=True)
    scope = models.CharField(
        "applies to",
        max_length=8,
        choices=Scope,
        help_text="Each gets the whole limit. A tree is one turn or one walk of a graph, with all that it invokes.",
    )
    period = models.CharField(max_length=5, choices=Period, blank=True, help_text="In UTC. A tree has no period.")
    agent = models.ForeignKey(
        Agent,
        models.CASCADE,
        null=True,
        blank=True,
        related_name="+",
        help_text="Count only this agent, with the agents and graphs that it invokes.",
    )
    user = models.ForeignKey(
        User, models.CASCADE, null=True, blank=True, related_name="+", help_text="Count only this user's runs."
    )
    group = models.ForeignKey(
        Group, models.CASCADE, null=True, blank=True, related_name="+", help_text="Count only its members' runs."
    )
    end_user = models.CharField(
        max_length=200, blank=True, db_default="", default="", help_text="Count only the runs for this end user."
    )
    max_tokens = models.PositiveBigIntegerField(
        "token limit",
        null=True,
        blank=True,
        validators=[MinValueValidator(1), MaxValueValidator(limits.MAX_TOKENS)],
        help_text="Input and output together.",
    )
    max_cost = models.DecimalField(
        "cost limit",
        max_digits=limits.MONEY_DIGITS,
        decimal_places=limits.MONEY_PLACES,
        null=True,
        blank=True,
        validators=[MinValueValidator(LEAST_MONEY)],
        help_text="In US dollars.",
    )

    class Meta(Definition.Meta):
        pass

    def get_absolute_url(self) -> str:
        return reverse("budgets:detail", args=[self.id])

    @property
    def summary(self) -> str:
        return self.description

    def clean(self) -> None:
        problems = {}
        if self.max_tokens is None and self.max_cost is None:
            problems["max_tokens"] = "Give a token limit, a cost limit or both."
        if self.scope == Scope.TREE and self.period:
            problems["period"] = "A budget for a tree of runs lasts as long as the tree, so it takes no period."
        elif self.scope in (Scope.AGENT, Scope.USER, Scope.GROUP, Scope.END_USER) and not self.period:
            problems["period"] = "Choose day or month."
        if problems:
            raise ValidationError({name: ValidationError(text, "invalid") for name, text in problems.items()})

    def period_around(self, day: date) -> tuple[date, date]:
        """Its first day, and the first of the next."""
        if self.period == Period.MONTH:
            return day.replace(day=1), (day.replace(day=28) + timedelta(days=4)).replace(day=1)
        return day, day + timedelta(days=1)


def _cache_price(help_text: str) -> "models.DecimalField[Any, Decimal | None]":
    return models.DecimalField(
        max_digits=limits.MONEY_DIGITS,
        decimal_places=limits.MONEY_PLACES,
        null=True,
        blank=True,
        validators=[MinValueValidator(0)],
        help_text=f"{help_text} Left blank, they cost as other input does.",
    )


class Price(MeteringDefinition):
    """Overrides LiteLLM's table for one model of one provider."""

    id_prefix = "price"

    provider = models.ForeignKey(Provider, models.CASCADE, related_name="+")
    model = models.CharField(max_length=500)
    input = models.DecimalField(
        max_digits=limits.MONEY_DIGITS,
        decimal_places=limits.MONEY_PLACES,
        validators=[MinValueValidator(0)],
        help_text="US dollars for a million input tokens.",
    )
    output = models.DecimalField(
        max_digits=limits.MONEY_DIGITS,
        decimal_places=limits.MONEY_PLACES,
        validators=[MinValueValidator(0)],
        help_text="US dollars for a million output tokens.",
    )
    cached_input = _cache_price("For a million input tokens that are read from the cache.")
    cache_write = _cache_price("For a million that are written to it.")

    class Meta(Definition.Meta):
        constraints = [models.UniqueConstraint(fields=["provider", "model"], name="one_price_per_model")]

    @property
    def summary(self) -> str:
        return self.model

    def clean(self) -> None:
        provider, before = Provider.objects.filter(pk=self.provider_id).first(), self.stored()
        unchanged = before and (before.provider_id, before.model) == (self.provider_id, self.model)
        if provider and self.model and not unchanged and self.model not in provider.model_names:
            raise ValidationError({"model": f"The provider {provider.id} does not list the model {self.model}."})


class Meter(models.Model):
    """What one tree, agent or user has drawn on a budget in one period."""

    budget = models.ForeignKey(Budget, models.CASCADE, related_name="meters", db_index=False)
    # A root run's id, an agent's id, a username, a group's id, or a username and their end user as "shop/c-17".
    subject = models.CharField(max_length=351)
    root = models.ForeignKey(Run, models.CASCADE, null=True, blank=True, related_name="+")
    starts = models.DateField()
    tokens = models.PositiveBigIntegerField(default=0)
    cost = models.FloatField(default=0)
    unpriced_calls = models.PositiveIntegerField(default=0)
    # False when the figures must be added up from the ledger again, as after a missing price is set.
    counted = models.BooleanField(default=False)
    # What operators have granted.
    added_tokens = models.PositiveBigIntegerField(default=0)
    added_cost = models.FloatField(default=0)
    # Each as provider/model, or `*` for all. They may be called although they have no price.
    uncounted_models = JSONText(default=list)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["budget", "starts", "subject"], name="one_meter_per_subject")]

    def __str__(self) -> str:
        return f"{self.budget_id} for {self.subject} from {self.starts}"

    @property
    def has_grants(self) -> bool:
        return bool(self.added_tokens or self.added_cost or self.uncounted_models)

    @property
    def token_limit(self) -> int | None:
        return None if self.budget.max_tokens is None else self.budget.max_tokens + self.added_tokens

    @property
    def cost_limit(self) -> float | None:
        return None if self.budget.max_cost is None else float(self.budget.max_cost) + self.added_cost

    @property
    def out_of_tokens(self) -> bool:
        return self.token_limit is not None and self.tokens >= self.token_limit

    @property
    def out_of_money(self) -> bool:
        # Rounded, since a sum of floats may fall just short of a limit that it meets.
        return self.cost_limit is not None and round(self.cost - self.cost_limit, 12) >= 0

    @property
    def is_spent(self) -> bool:
        return self.out_of_tokens or self.out_of_money


class Hold(models.Model):
    """What an open budget item is about: the call that was kept back, and the meter that kept it."""

    item = models.OneToOneField(InboxItem, models.CASCADE, primary_key=True, related_name="+")
    meter = models.ForeignKey(Meter, models.SET_NULL, null=True, related_name="holds")
    run = models.ForeignKey(Run, models.CASCADE, related_name="+")
    provider = models.CharField(max_length=63)
    model = models.CharField(max_length=500)
    # When to see whether there is room again.
    review_at = models.DateTimeField(null=True, db_index=True)

    def __str__(self) -> str:
        return self.item_id


class UsageLine(TokenCounts):
    day = models.DateField(db_index=True)
    user = models.CharField(max_length=150)
    end_user = models.CharField(max_length=200, blank=True, db_default="", default="")
    chain = JSONText(default=list)
    provider = models.CharField(max_length=63)
    model = models.CharField(max_length=500)
    # Of the last call.
    ended_at = models.DateTimeField(null=True)
    cost = models.FloatField(null=True)
    cache_savings = models.FloatField(default=0)
    calls = models.PositiveIntegerField()
    estimated_calls = models.PositiveIntegerField()
    time = models.DurationField()
    failures = models.PositiveIntegerField()

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return f"{self.day} {self.user} {self.model}"


class PastUsage(UsageLine):
    """Usage whose run was deleted. It is kept so that deleting a chat does not give its budget back."""

    class Meta:
        verbose_name_plural = "past usage"


class DailyUsage(UsageLine):
    """Model calls, added up by day, so that the Usage page need not read each of them."""

    # The highest of these, over all rows, is the last step that has been added.
    through_step = models.BigIntegerField(default=0, db_index=True)

    class Meta:
        verbose_name_plural = "daily usage"
        indexes = [models.Index(fields=["end_user", "day"])]
