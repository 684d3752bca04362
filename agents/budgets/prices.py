"""What a model costs: an override, else LiteLLM's table, which is read as a file. No price is ever guessed."""

from dataclasses import dataclass
from functools import cache

from agents.budgets.models import Price
from agents.providers.endpoint import Endpoint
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
    overridden: bool = False

    def cost(self, input_tokens: int, output_tokens: int) -> float:
        return (input_tokens * self.input + output_tokens * self.output) / MILLION


class PriceList:
    """The prices as they are now. It makes two queries, however many are asked for."""

    def __init__(self) -> None:
        self.overrides = {(price.provider_id, price.model): price for price in Price.objects.all()}
        self.kinds = dict(Provider.objects.values_list("id", "kind"))

    def rate(self, provider: str, model: str) -> Rate | None:
        if price := self.overrides.get((provider, model)):
            return rate_of(price)
        return listed_rate(self.kinds.get(provider, ""), model)


def cost_of_call(endpoint: Endpoint, input_tokens: int, output_tokens: int) -> float | None:
    overrides = fast_rows.find(Price, provider_id=endpoint.provider_id, model=endpoint.model)
    rate = (
        rate_of(overrides[0]) if overrides else listed_rate(endpoint.kind.name, endpoint.model, band_of(input_tokens))
    )
    return rate.cost(input_tokens, output_tokens) if rate else None


def rate_of(price: Price) -> Rate:
    return Rate(float(price.input), float(price.output), overridden=True)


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
        kind = str(entry.get("litellm_provider")).removesuffix("_converse")
        if kind in KINDS and (rates := _rates(entry)):
            table[kind, name.removeprefix(f"{kind}/")] = rates
    return table


def _rates(entry: dict[str, float]) -> dict[int, Rate]:
    rates = {}
    for band in BANDS:
        suffix = f"_above_{band // 1000}k_tokens" if band else ""
        given = entry.get(f"input_cost_per_token{suffix}")
        made = entry.get(f"output_cost_per_token{suffix}", entry.get("output_cost_per_token"))
        if isinstance(given, int | float) and isinstance(made, int | float):
            rates[band] = Rate(round(given * MILLION, 9), round(made * MILLION, 9))
    return rates
