"""Whether an agent's choices exist. Saving and the status check ask the same questions, in the same words."""

from collections.abc import Sequence

from django.apps import apps

from agents.providers.models import Provider
from toolsets.catalog import find_tools

MAX_NAMED = 10


def model_problem(provider: Provider, model: str) -> str:
    if model in provider.model_names:
        return ""
    listed = named(provider.model_names) or "no models"
    return f"The provider {provider.id} does not list the model {model}. It lists {listed}."


def fallbacks_problem(fallbacks: list[dict[str, str]], tool_count: int) -> str:
    providers = Provider.objects.in_bulk([each["provider"] for each in fallbacks]) if fallbacks else {}
    for each in fallbacks:
        if (provider := providers.get(each["provider"])) is None:
            return f"There is no provider {each['provider'][:80]}."
        if problem := model_problem(provider, each["model"]) or provider.tool_count_problem(tool_count):
            return problem
    return ""


def temperature_problem(provider: Provider, temperature: float | None) -> str:
    low, high = provider.temperature_range
    if temperature is None or low <= temperature <= high:
        return ""
    return f"The provider {provider.id} takes a temperature from {low:g} to {high:g}, not {temperature:g}."


def unlisted_tools(tool_ids: Sequence[str]) -> list[str]:
    listed = find_tools(tool_ids)
    return [tool_id for tool_id in tool_ids if tool_id not in listed]


def named(names: Sequence[str]) -> str:
    rest = len(names) - MAX_NAMED
    return ", ".join(names[:MAX_NAMED]) + (f" and {rest:,} more" if rest > 0 else "")


def collection_ids() -> list[str]:
    # By name, since collections lie above this module.
    return list(apps.get_model("knowledge", "Collection").objects.values_list("id", flat=True))


def skill_ids() -> list[str]:
    return list(apps.get_model("skills", "Skill").objects.values_list("id", flat=True))
