"""The one place where a request to a model is built: system prompt, history, tools and settings."""

from typing import Any

from agents.models import AgentVersion
from agents.providers.endpoint import Endpoint
from agents.runs.calls.context import tools_of
from agents.runs.engine.model_choice import Choice
from agents.runs.engine.structured_output import instruction
from agents.runs.models import Run, Transcript
from agents.runs.prompt import history
from agents.runs.prompt.system import system_prompt
from agents.runs.state.moves import Allowlist, Ask
from agents.runs.state.tree import Tree


def build_request(tree: Tree, run: Run, version: AgentVersion, choice: Choice, allowed: Allowlist) -> Ask:
    transcript, endpoint, schema = tree.transcript_of(run), choice.endpoint, output_schema_of(run, version)
    tools = tools_of(tree, run, allowed.tools, allowed.pins) if allowed.tools else {}
    return Ask(
        endpoint=endpoint,
        system=system_prompt_of(run, version, transcript),
        history=history.current(transcript).without(
            history.omissions_for(transcript, endpoint.provider_id, endpoint.model)
        ),
        tools=tuple(tools.values()),
        tools_left_out=tuple(tool for tool in version.callable_tools if tool not in tools),
        temperature=_temperature(version, transcript, endpoint),
        max_output_tokens=output_tokens_left(run, version, transcript),
        stop=tuple(transcript.client_settings.get("stop", ())),
        was_refused=transcript.was_refused,
        compaction_prompt=version.compaction_prompt,
        steps_before=run.step_count,
        saw_seq=transcript.last_seq,
        start_seq=run.start_seq,
        reasoning_effort=version.reasoning_effort or transcript.client_settings.get("reasoning_effort", ""),
        output_schema=schema,
        is_correction=run.schema_misses > 0,
        is_fallback=choice.is_fallback,
        has_fallback=choice.has_fallback,
        can_be_passed_over=choice.can_be_passed_over,
    )


def output_schema_of(run: Run, version: AgentVersion) -> dict[str, Any] | None:
    return version.output_schema if run.output_schema is None else run.output_schema


def system_prompt_of(run: Run, version: AgentVersion, transcript: Transcript, for_page: bool = False) -> str:
    schema = output_schema_of(run, version)
    parts = [system_prompt(version, run, transcript, for_page=for_page), "" if schema is None else instruction(schema)]
    return "\n\n".join(filter(None, parts))


def output_tokens_left(run: Run, version: AgentVersion, transcript: Transcript) -> int | None:
    caps = filter(None, [version.max_output_tokens, transcript.client_settings.get("max_output_tokens")])
    return min((max(cap - run.turn_output_tokens, 0) for cap in caps), default=None)


def _temperature(version: AgentVersion, transcript: Transcript, endpoint: Endpoint) -> float | None:
    asked = transcript.client_settings.get("temperature") if version.temperature is None else version.temperature
    return None if asked is None else min(asked, endpoint.kind.max_temperature)
