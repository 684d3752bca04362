"""How much of each attached document goes to the model, and what it and the user are told of the rest."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from django.template.defaultfilters import pluralize

from agents.models import Agent
from agents.runs.calls.results import DEFAULT_WINDOW
from agents.runs.prompt.attachments import Attached
from agents.runs.prompt.excerpts import start_within
from chats.models import Attachment
from primer_site.core.text import estimate_tokens

READING_TOOLS = ("workspace__read", "workspace__grep", "workspace__exec")
# For all the documents of a message: a share of the context window, and the most tokens.
ROOM_WITH_TOOLS = (0.25, 25_000)
ROOM_WITHOUT_TOOLS = (0.5, 70_000)
# An agent that can read on needs only to see what the file is like.
START_TOKENS = 2_000


@dataclass(frozen=True)
class Fitted:
    files: list[Attached]
    # For the user: each file of which the agent will never see the rest.
    notices: list[str]


def fit(rows: Sequence[Attachment], agent: Agent) -> Fitted:
    tools = [tool for tool in READING_TOOLS if tool in agent.tools]
    share, most = ROOM_WITH_TOOLS if tools else ROOM_WITHOUT_TOOLS
    room = min(int((agent.provider.context_window(agent.model) or DEFAULT_WINDOW) * share), most)
    files = {
        row.id: Attached(row.id, row.name, row.media_type, row.size, row.text, path=row.path if tools else "")
        for row in rows
    }
    notices = []
    # The shortest first, so that what they do not need is left for the others.
    documents = sorted((row for row in rows if not row.is_image), key=lambda row: row.length)
    for place, row in enumerate(documents):
        tokens = room // (len(documents) - place)
        if row.length > len(row.text) or estimate_tokens(row.text) > tokens:
            files[row.id] = _cut(files[row.id], row, tokens, tools)
            if not tools:
                notices.append(_notice(row, files[row.id].text, agent))
        room -= estimate_tokens(files[row.id].outline + files[row.id].text)
    return Fitted(list(files.values()), notices)


def _cut(file: Attached, row: Attachment, tokens: int, tools: list[str]) -> Attached:
    outline = _start(row.outline, tokens // 2)
    tokens -= estimate_tokens(outline)
    start = _start(row.text, min(tokens, START_TOKENS) if tools else tokens)
    advice = "You cannot see the rest. Say so if the answer depends on it."
    if tools:
        advice = f"For the rest, use {' or '.join(tools)} on {row.path}."
    note = f"[Cut: these are the first {len(start):,} of {row.length:,} characters. {advice}]"
    return replace(file, text=start, outline=outline, cut_note=note)


def _start(text: str, tokens: int) -> str:
    """It ends with a whole line, unless that would leave out much."""
    return start_within(text, tokens, breaks=["\n"]).removesuffix("\n")


def _notice(row: Attachment, start: str, agent: Agent) -> str:
    lines = start.count("\n") + 1
    return (
        f"{row.name} is too long to send whole. {agent.display_name} got an outline and the first {len(start):,} "
        f"of its {row.length:,} characters ({lines:,} line{pluralize(lines)}), and the rest was left out. "
        "An agent with the workspace tools can read all of it."
    )
