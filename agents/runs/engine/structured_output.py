"""Answers that must fit a JSON Schema: the agent's own, or that of a message, a client or a graph's node."""

import json
import re
from functools import partial
from typing import Any, NamedTuple

from agents.runs.models import MessageRole, Run
from agents.runs.state.tree import Tree
from primer_site.core.runtime import time_limits
from primer_site.core.text import parse_json
from toolsets.schemas import validation

ATTEMPTS = 3
FENCED = re.compile(r"```(?:json)?(.*)```", re.DOTALL)


class Reading(NamedTuple):
    # Without a code fence around it.
    text: str
    value: Any = None
    problem: str = ""


def instruction(schema: dict[str, Any]) -> str:
    shown = json.dumps(schema, ensure_ascii=False)
    return f"Your final answer must be JSON alone, and must fit this JSON Schema:\n{shown}"


def read_output(text: str, schema: dict[str, Any]) -> Reading:
    try:
        return time_limits.compute(partial(_read, text, schema), lambda: repr((text, schema)))
    except time_limits.OutOfTime:
        return Reading(text, problem="Checking the answer against the output schema took too long.")


def _read(text: str, schema: dict[str, Any]) -> Reading:
    text = (fenced[1] if (fenced := FENCED.fullmatch(text.strip())) else text).strip()
    try:
        value = parse_json(text)
    except ValueError as error:
        return Reading(text, problem=f"The answer is not JSON: {error}.")
    problem = validation.mismatch(schema, value)
    return Reading(text, value, problem and f"The answer does not fit the output schema: {problem}.")


def ask_again(tree: Tree, run: Run, problem: str) -> None:
    words = f"{problem} Answer again, with JSON alone."
    tree.append(tree.transcript_of(run), MessageRole.USER, words, run_id=run.id, is_error=True)
    run.stop_reason = ""
