"""What a model costs: an override, else LiteLLM's table, which is read as a file. No price is ever guessed."""

from dataclasses import dataclass
from functools import cache
from typing import Any

from agents.budgets.models import Price
from agents.providers.endpoint import Endpoint
from agents.providers.events import Usage
from agents.providers.kinds import KINDS
from agents.providers.known_models import litellm_table
from agents.providers.models import Provider
from primer_site.core.db import fast_rows

MILLION = 1_000_000
# The sizes of prompt above which some model in the table costs more. A call's band is the largest that it passes.
BANDS = (512_000, 272_000, 256_000, 200_000, 128_000, 100_000, 32_000, 0)


@dataclass(frozen=True)
class Rate:
    """US dollars for a million tokens."""

    input: float
    output: float
    cached_input: float
    cache_write: float
    overridden: bool = False

    def cost(self, used: Any) -> Any:
        """`used` has the token counts of a Usage, as numbers or as the columns of a query."""
        return (used.input_tokens * self.input + used.output_tokens * self.output) / MILLION - self.cache_savings(used)

    def cache_savings(self, used: Any) -> Any:
        """Below zero while more is written to the cache than read from it."""
        read, written = self.input - self.cached_input, self.input - self.cache_write
        return (used.cached_tokens * read + used.cache_write_tokens * written) / MILLION


class PriceList:
    """The prices as they are now. It makes two queries, however many are asked for."""

    def __init__(self) -> None:
        self.overrides = {(price.provider_id, price.model): price for price in Price.objects.all()}
        self.kinds = dict(Provider.objects.values_list("id", "kind"))

    def has_price(self, provider: str, model: str) -> bool:
        """OpenRouter says with each answer what it cost."""
        return self.kinds.get(provider) == "openrouter" or self.rate(provider, model) is not None

    def rate(self, provider: str, model: str) -> Rate | None:
        if price := self.overrides.get((provider, model)):
            return rate_of(price)
        return listed_rate(self.kinds.get(provider, ""), model)


def cost_of_call(endpoint: Endpoint, usage: Usage) -> tuple[float | None, float]:
    """The cost, and what the cache saved. An admin's price comes first, then OpenRouter's, then the table's."""
    if overrides := fast_rows.find(Price, provider_id=endpoint.provider_id, model=endpoint.model):
        rate = rate_of(overrides[0])
        return rate.cost(usage), rate.cache_savings(usage)
    listed = listed_rate(endpoint.kind.name, endpoint.model, band_of(usage.input_tokens))
    cost, savings = (listed.cost(usage), listed.cache_savings(usage)) if listed else (None, 0.0)
    return usage.cost if usage.cost is not None and endpoint.kind.name == "openrouter" else cost, savings


def rate_of(price: Price) -> Rate:
    cached, written = (price.input if each is None else each for each in (price.cached_input, price.cache_write))
    return Rate(float(price.input), float(price.output), float(cached), float(written), overridden=True)


def band_of(input_tokens: int) -> int:
    return next((band for band in BANDS if input_tokens > band), 0)


def listed_rate(kind: str, model: str, band: int = 0) -> Rate | None:
    """The same name costs something else at another vendor, so a server of your own never has a listed price."""
    if kind not in KINDS or not KINDS[kind].route:
        return None
    rates = _table().get((kind, model), {})
    return next((rates[above] for above in BANDS if above <= band and above in rates), None)


def dollars(amount: float | None) -> str:
    if amount is None:
        return "unknown"
    if amount >= 1 or not amount:
        return f"${amount:,.2f}"
    return "< $0.000001" if amount < 1e-6 else "$" + f"{amount:.6f}".rstrip("0").ljust(4, "0")


@cache
def _table() -> dict[tuple[str, str], dict[int, Rate]]:
    table = {}
    # Sorted, so that a name with its vendor's prefix comes last and wins.
    for name, entry in sorted(litellm_table().items(), key=lambda pair: "/" in pair[0]):
        vendor = str(entry.get("litellm_provider")).removesuffix("_converse").partition("-")[0]
        if (kind := vendor.removesuffix("_ai")) in KINDS and vendor != "azure_ai" and (rates := _rates(entry)):
            table[kind, name.removeprefix(f"{vendor}/")] = rates
    return table


def _rates(entry: dict[str, float]) -> dict[int, Rate]:
    rates = {}
    for band in BANDS:
        suffix = f"_above_{band // 1000}k_tokens" if band else ""
        given = entry.get(f"input_cost_per_token{suffix}")
        made = entry.get(f"output_cost_per_token{suffix}", entry.get("output_cost_per_token"))
        if isinstance(given, int | float) and isinstance(made, int | float):
            names = ("cache_read_input_token_cost", "cache_creation_input_token_cost")
            cached = (entry.get(name + suffix) or entry.get(name) or given for name in names)
            prices = [round(each * MILLION, 9) for each in (given, made, *cached)]
            rates[band] = Rate(prices[0], prices[1], prices[2], prices[3])
    return rates
