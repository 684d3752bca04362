from collections.abc import AsyncGenerator

from agents.providers.adapters.common.assembling import Assembler
from agents.providers.adapters.common.exchange import Exchange
from agents.providers.adapters.common.images import as_base64, with_result_images_apart
from agents.providers.adapters.common.posting import LineReader, post
from agents.providers.adapters.common.request import (
    Json,
    Request,
    description_of,
    enforced_schema,
    given,
    is_blank,
    names_in,
    own_reasoning,
    result_text,
)
from agents.providers.adapters.common.tool_schemas import portable_schema
from agents.providers.endpoint import Endpoint
from agents.providers.events import Finish, Prompt, PromptMessage
from agents.providers.transport.failures import reported_in_stream


def build_request(endpoint: Endpoint, prompt: Prompt) -> Request:
    names = names_in(endpoint, prompt)
    called = {call.id: names[call.tool] for message in prompt.messages for call in message.calls}
    said = [
        each
        for each in with_result_images_apart(prompt.messages)
        if each.calls or each.call_id or not is_blank(each.content)
    ]
    system = [{"role": "system", "content": prompt.system}] if prompt.system else []
    functions = [
        {
            "name": names[tool.id],
            "description": description_of(tool, names),
            "parameters": portable_schema(tool.input_schema),
        }
        for tool in prompt.tools
    ]
    schema, effort = enforced_schema(endpoint, prompt), prompt.reasoning_effort
    body = given(
        model=endpoint.model,
        messages=system + [_message(each, endpoint, called) for each in said],
        tools=[{"type": "function", "function": function} for function in functions],
        stream=True,
        # It would silently cut a prompt to a small default window. A refusal lets the run compact it instead.
        options=given(
            num_ctx=endpoint.context_window,
            temperature=prompt.temperature,
            num_predict=prompt.max_output_tokens,
            stop=list(prompt.stop),
        ),
        truncate=False,
        format=schema and portable_schema(schema),
        # Only gpt-oss takes a level.
        think=effort and effort != "none" and (effort if "gpt-oss" in endpoint.model else True),
    )
    return Request(body, names)


def _message(message: PromptMessage, endpoint: Endpoint, called: dict[str, str]) -> Json:
    if message.role == "tool":
        return {"role": "tool", "tool_name": called[message.call_id], "content": result_text(message)}
    reasoning = own_reasoning(message, endpoint)
    return {"role": message.role, "content": message.content} | given(
        images=[as_base64(image) for image in message.images],
        thinking=reasoning.text if reasoning and reasoning.opaque.get("text_field") else "",
        tool_calls=[{"function": {"name": called[call.id], "arguments": call.arguments}} for call in message.calls],
    )


class OllamaAssembler(Assembler):
    finishes = {"stop": Finish.STOP, "length": Finish.LENGTH}

    def take(self, event: Json) -> str:
        if event.get("error"):
            raise reported_in_stream(event)
        message = event.get("message") or {}
        self.size += self.thinking.add_text(message.get("thinking") or "", "thinking")
        for call in message.get("tool_calls") or ():
            self.size += self.calls.add_whole(call["function"].get("name") or "", call["function"].get("arguments"))
        if event.get("done"):
            self.count(input_tokens=event.get("prompt_eval_count"), output_tokens=event.get("eval_count"))
            self.end(event.get("done_reason") or "stop")
        return message.get("content") or ""


def _send(endpoint: Endpoint, request: Request) -> AsyncGenerator[list[Json], None]:
    return post(endpoint, f"{endpoint.base_url}/api/chat", request.body, LineReader)


stream = Exchange(build_request, _send, OllamaAssembler)
