"""Which of an agent's models a step asks: its own, or a fallback."""

from dataclasses import dataclass

from agents.models import AgentVersion
from agents.providers import outages
from agents.providers.endpoint import Endpoint
from agents.providers.events import ModelError
from agents.providers.models import Provider
from agents.runs.models import Run
from agents.runs.state.moves import REPLAY
from primer_site.core.db import fast_rows


@dataclass(frozen=True)
class Choice:
    endpoint: Endpoint
    is_fallback: bool = False
    has_fallback: bool = False
    can_be_passed_over: bool = False


def choose_model(run: Run, version: AgentVersion) -> Choice:
    """The first that this step has not tried. One that was down a moment ago comes last. Raises ModelError."""
    # A replay is there to try one model.
    if not version.fallbacks or run.kind == REPLAY:
        return Choice(_endpoint(version.provider, version.model))
    endpoints, errors = [], []
    for provider, model in version.models_in_order():
        try:
            endpoints.append(_endpoint(provider, model))
        except ModelError as error:
            errors.append(error)
    if not endpoints:
        raise errors[0]
    left = sorted(
        [each for each in endpoints if each.name not in run.tried_models] or endpoints[:1], key=outages.is_down
    )
    is_fallback = left[0].name != f"{version.provider}/{version.model}"
    return Choice(left[0], is_fallback, has_fallback=len(left) > 1, can_be_passed_over=left[0] is not endpoints[0])


def _endpoint(provider_id: str, model: str) -> Endpoint:
    if (provider := fast_rows.get(Provider, provider_id)) is None:
        raise ModelError("provider_missing", f"The provider {provider_id} has been deleted.")
    return provider.endpoint(model)
