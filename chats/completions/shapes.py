"""Agents, runs and refusals, as OpenAI's API would put them."""

from typing import Any

from agents.models import Agent
from agents.runs.client_answers import text_for_client
from agents.runs.models import Run, RunStatus

Shape = dict[str, Any]

FINISH_REASONS = dict.fromkeys(["length", "max_output_tokens", "max_tool_rounds"], "length") | {
    "content_filter": "content_filter"
}
ERROR_TYPES = {401: "authentication_error", 403: "permission_error"}


def model(agent: Agent) -> Shape:
    created = int(agent.created_at.timestamp())
    return {"id": agent.id, "object": "model", "created": created, "owned_by": "primer"}


def completion(run: Run, origin: str, sources: str) -> Shape:
    message = {"role": "assistant", "content": text_for_client(run, origin) + sources, "refusal": None}
    choice = {"index": 0, "message": message, "logprobs": None, "finish_reason": finish_reason(run)}
    return _envelope(run, "chat.completion") | {"choices": [choice], "usage": _usage(run)}


def chunk(run: Run, delta: Shape, finish: str | None = None) -> Shape:
    choice = {"index": 0, "delta": delta, "logprobs": None, "finish_reason": finish}
    return _envelope(run, "chat.completion.chunk") | {"choices": [choice]}


def usage_chunk(run: Run) -> Shape:
    return _envelope(run, "chat.completion.chunk") | {"choices": [], "usage": _usage(run)}


def finish_reason(run: Run) -> str:
    return FINISH_REASONS.get(run.stop_reason, "stop")


def error(status: int, code: str, message: str, param: str | None = None) -> Shape:
    kind = ERROR_TYPES.get(status, "invalid_request_error" if status < 500 else "server_error")
    return {"error": {"message": message, "type": kind, "param": param, "code": code}}


def is_answer(run: Run) -> bool:
    return run.status not in (RunStatus.FAILED, RunStatus.CANCELLED)


def failure(run: Run | None, origin: str) -> tuple[int, Shape]:
    """The status and body for a run that gave no answer."""
    if run is None:
        return 409, error(409, "run_deleted", "The run has been deleted.")
    if run.status == RunStatus.CANCELLED:
        status, code = 409, "run_cancelled"
    elif run.error_code == "prompt_too_long":
        status, code = 400, "context_length_exceeded"
    else:
        status, code = 502, run.error_code
    return status, error(status, code, text_for_client(run, origin))


def _envelope(run: Run, kind: str) -> Shape:
    return {"id": run.id, "object": kind, "created": int(run.created_at.timestamp()), "model": run.agent_name}


def _usage(run: Run) -> Shape:
    total = run.input_tokens + run.output_tokens
    return {
        "prompt_tokens": run.input_tokens,
        "completion_tokens": run.output_tokens,
        "total_tokens": total,
        "prompt_tokens_details": {"cached_tokens": run.cached_tokens, "cache_write_tokens": run.cache_write_tokens},
        "completion_tokens_details": {"reasoning_tokens": run.reasoning_tokens},
    }
