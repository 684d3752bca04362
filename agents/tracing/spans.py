"""Runs, model calls and tool calls as spans, by the GenAI conventions. Each is sent once its end has been stored."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any

from django.db import transaction
from django.utils import timezone

from agents.providers.events import Call, ModelError, PromptMessage
from agents.runs.models import CallStatus, Run, RunStatus, Step, ToolCall
from agents.runs.state.moves import REPLAY, Ask, Reply
from agents.runs.state.tree import Tree
from agents.tracing.exporting import Exporter, Span

MAX_CONTENT_LENGTH = 20_000
# Where the conventions have a name other than the kind's.
PROVIDER_NAMES = {
    "azure": "azure.ai.openai",
    "bedrock": "aws.bedrock",
    "gemini": "gcp.gemini",
    "mistral": "mistral_ai",
    "xai": "x_ai",
}


class Tracing:
    def __init__(self, exporter: Exporter, with_content: bool) -> None:
        self.exporter, self.with_content = exporter, with_content

    def run_changed(self, run: Run) -> None:
        if run.is_live or run.ended_at is None:
            return
        operation = "invoke_agent" if run.agent_name else "invoke_workflow"
        attributes = _about(run, operation) | {
            "gen_ai.workflow.name": "" if run.agent_name else run.label,
            "primer.run.kind": run.kind,
            "primer.run.stop_reason": run.stop_reason,
        }
        name, parent = f"{operation} {run.agent_name or run.label}", run.parent_call_id or run.parent_id
        span = Span(name, run.root_id, run.id, parent, run.created_at, run.ended_at, attributes)
        self._send(span, error=(run.error_code, run.error_detail) if run.status == RunStatus.FAILED else None)

    def model_answered(self, tree: Tree, run: Run, reply: Reply, step: Step) -> None:
        answer, span = reply.answer, _model_call(run, reply.ask, reply.started_at)
        finish = "tool_call" if answer.calls and answer.finish == "stop" else answer.finish.value
        span.attributes.update(
            {
                "gen_ai.response.finish_reasons": [finish],
                "gen_ai.usage.input_tokens": answer.usage.input_tokens,
                "gen_ai.usage.output_tokens": answer.usage.output_tokens,
            }
        )
        said = {"role": "assistant", "parts": _parts(answer.text, answer.calls), "finish_reason": finish}
        self._send(span, lambda: _prompt(reply.ask) | {"gen_ai.output.messages": _json([said])})

    def model_failed(self, run: Run, ask: Ask, error: ModelError, began: datetime) -> None:
        self._send(_model_call(run, ask, began), partial(_prompt, ask), (error.code, error.detail))

    def call_changed(self, run: Run, call: ToolCall) -> None:
        if not call.is_settled or call.ended_at is None or run.kind == REPLAY:
            return
        attributes = _about(run, "execute_tool") | {"gen_ai.tool.name": call.tool, "gen_ai.tool.call.id": call.id}
        began = call.started_at or call.created_at
        span = Span(f"execute_tool {call.tool}", run.root_id, call.id, run.id, began, call.ended_at, attributes)
        result = call.result[:MAX_CONTENT_LENGTH]
        self._send(
            span,
            lambda: {"gen_ai.tool.call.arguments": _json(call.arguments), "gen_ai.tool.call.result": result},
            None if call.status == CallStatus.SUCCEEDED else (str(call.status), result),
        )

    def _send(
        self, span: Span, content: Callable[[], dict[str, str]] = dict, error: tuple[str, str] | None = None
    ) -> None:
        if self.with_content:
            span.attributes.update(content())
        if error:
            # An error's words can quote a prompt or an argument.
            span = replace(span, error_type=error[0], error_detail=error[1] if self.with_content else "")
        transaction.on_commit(lambda: self.exporter.send(span), robust=True)


def _about(run: Run, operation: str) -> dict[str, Any]:
    return {
        "gen_ai.operation.name": operation,
        "gen_ai.agent.name": run.agent_name,
        "gen_ai.conversation.id": run.home_id,
        "primer.run.id": run.id,
    }


def _model_call(run: Run, ask: Ask, began: datetime) -> Span:
    kind, model = ask.endpoint.kind.name, ask.endpoint.model
    attributes = _about(run, "chat") | {
        "gen_ai.provider.name": PROVIDER_NAMES.get(kind, kind),
        "gen_ai.request.model": model,
        "gen_ai.request.temperature": ask.temperature,
        "gen_ai.request.max_tokens": ask.max_output_tokens,
    }
    return Span(
        f"chat {model}",
        run.root_id,
        f"{run.id} {began}",
        run.id,
        began,
        timezone.now(),
        attributes,
        is_remote_call=True,
    )


def _prompt(ask: Ask) -> dict[str, str]:
    messages = [_message(message) for message in ask.history.messages]
    return {"gen_ai.system_instructions": _json(_parts(ask.system)), "gen_ai.input.messages": _json(messages)}


def _message(message: PromptMessage) -> dict[str, Any]:
    if message.role == "tool":
        response = {
            "type": "tool_call_response",
            "id": message.call_id,
            "response": message.content[:MAX_CONTENT_LENGTH],
        }
        return {"role": "tool", "parts": [response]}
    return {"role": message.role, "parts": _parts(message.content, message.calls)}


def _parts(text: str, calls: Sequence[Call] = ()) -> list[dict[str, Any]]:
    asked = [{"type": "tool_call", "id": call.id, "name": call.tool, "arguments": call.arguments} for call in calls]
    return [{"type": "text", "content": text[:MAX_CONTENT_LENGTH]}, *asked] if text else asked


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
