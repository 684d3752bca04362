"""What this worker has measured since it started. Its heartbeat carries the readings to `/metrics`."""

from prometheus_client import Counter, Histogram

from agents.runs.models import Step, ToolCall
from primer_site.core.runtime.metrics import registry

SECONDS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300)

first_token_seconds = Histogram(
    "primer_first_token_seconds", "From asking a model to its first text.", buckets=SECONDS, registry=registry
)
tool_seconds = Histogram(
    "primer_tool_seconds", "From a call's start to its stored result.", buckets=SECONDS, registry=registry
)
tokens = Counter("primer_tokens", "Tokens used.", ["provider", "direction"], registry=registry)


def count_step(step: Step) -> None:
    tokens.labels(step.provider, "input").inc(step.input_tokens)
    tokens.labels(step.provider, "output").inc(step.output_tokens)
    if step.first_token_at:
        first_token_seconds.observe((step.first_token_at - step.started_at).total_seconds())


def count_call(call: ToolCall) -> None:
    if call.seconds is not None:
        tool_seconds.observe(call.seconds)
