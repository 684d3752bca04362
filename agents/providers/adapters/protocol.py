"""What an adapter is. Typed messages go down, typed events come up, and nothing above it knows a vendor."""

from collections.abc import AsyncGenerator
from typing import Protocol

from agents.providers.endpoint import Endpoint
from agents.providers.events import Answer, Progress, Prompt, TextDelta

AdapterEvent = TextDelta | Progress | Answer


class Adapter(Protocol):
    def __call__(self, endpoint: Endpoint, prompt: Prompt) -> AsyncGenerator[AdapterEvent, None]:
        """Make one attempt, whose last event is the Answer, or raise ModelError. Closing it closes the request.

        Retries and the limit on concurrency are the caller's.
        """
