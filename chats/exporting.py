"""A chat as a file to keep."""

import json
import re
from collections.abc import Iterator
from typing import Any

from django.http import HttpResponse
from django.utils.text import slugify

from agents.models import Agent
from primer_site.core.files.downloads import download_headers

TYPES = {"md": "text/markdown; charset=utf-8", "json": "application/json"}


def download(chat: dict[str, Any], messages: list[dict[str, Any]], form: str) -> HttpResponse:
    """`chat` and `messages` are as the API gives them to this reader."""
    if form == "json":
        text = json.dumps({**chat, "messages": messages}, ensure_ascii=False, indent=2)
    else:
        text = "\n\n".join(filter(None, _markdown(chat, messages)))
    name = slugify(chat["title"], allow_unicode=True)[:60] or "chat"
    return HttpResponse(f"{text}\n", headers=download_headers(f"{name}.{form}", TYPES[form]))


def _markdown(chat: dict[str, Any], messages: list[dict[str, Any]]) -> Iterator[str]:
    yield f"# {_plain(chat['title'] or 'New chat')}"
    tools = {call["id"]: call["tool"] for message in messages for call in message["tool_calls"]}
    agents = Agent.objects.filter(id__in={message["agent"] for message in messages}).only("name")
    names = {agent.id: agent.display_name for agent in agents}
    for message in messages:
        role, content = message["role"], message["content"]
        if role == "tool":
            outcome = "Error" if message["is_error"] else "Result"
            yield from (f"{outcome} of {_code(tools.get(message['tool_call_id'], 'a tool'))}:", _fenced(content))
        elif role == "notice":
            yield from (_closed(message["broken_text"] or ""), f"> {_plain(content)}")
        else:
            yield f"## {_plain(_speaker(message, names))} · {message['created_at'][:16].replace('T', ' ')} UTC"
            yield from (f"Attached: {_code(file['name'])}" for file in message["attachments"])
            yield _closed(content)
            for call in message["tool_calls"]:
                arguments = json.dumps(call["arguments"], ensure_ascii=False, indent=2)
                yield from (f"Call to {_code(call['tool'])}:", _fenced(arguments, "json"))
            for cited in message["citations"]:
                yield f"\\[{cited['number']}] {_plain(cited['document'])}, page {cited['page']}"


def _speaker(message: dict[str, Any], agent_names: dict[str, str]) -> str:
    agent = agent_names.get(message["agent"], message["agent"])
    if message["role"] == "summary":
        return "Summary of earlier messages"
    if message["role"] == "user" and agent:
        return f"Hand-off from {agent}"
    return message["author"] or agent or message["role"].title()


def _plain(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>]", r"\\\g<0>", " ".join(text.split()))


def _ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _code(text: str) -> str:
    ticks, gap = _ticks(text, 1), " " * ("`" in text)
    return f"{ticks}{gap}{' '.join(text.split())}{gap}{ticks}"


def _fenced(text: str, language: str = "") -> str:
    fence = _ticks(text, 3)
    return f"{fence}{language}\n{text}\n{fence}"


def _closed(text: str) -> str:
    """A code block that a message leaves open would swallow the messages after it."""
    open_fence = ""
    for fence, rest in re.findall(r"^ {0,3}(`{3,}|~{3,})(.*)$", text, re.MULTILINE):
        if not open_fence:
            open_fence = "" if "`" in rest and fence[0] == "`" else fence
        elif fence.startswith(open_fence) and not rest.strip():
            open_fence = ""
    return f"{text}\n{open_fence}" if open_fence else text
