"""How large an agent may be, and the checks that hold it to that. docs/limits.md states the same figures."""

import json
from typing import Any, TypeGuard

from django.core.exceptions import ValidationError

from primer_site.core.errors import TooLarge
from toolsets.schemas import validation as schemas

MAX_NAME_CHARACTERS = 100
MAX_DESCRIPTION_CHARACTERS = 2_000
MAX_STARTERS = 12
MAX_STARTER_CHARACTERS = 1_000
MAX_SKILLS = 100
# For the system prompt's parts together, and for the compaction prompt.
MAX_PROMPT_CHARACTERS = 200_000
MAX_PROMPT_PARTS = 100
MAX_TOOLS = 5_000
MAX_OUTPUT_TOKENS = 10_000_000
MAX_TOOL_ROUNDS = 10_000


def is_list_of_texts(value: Any) -> TypeGuard[list[str]]:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def validate_tools(tools: Any) -> None:
    if not is_list_of_texts(tools):
        raise ValidationError("Give a list of tool ids, such as system__current_time.", "not_texts")
    _refuse_past(MAX_TOOLS, len(tools), "tools")


def validate_prompt_parts(parts: Any) -> None:
    if not is_list_of_texts(parts):
        raise ValidationError("Give a text, or a list of texts.", "not_texts")
    _refuse_past(MAX_PROMPT_PARTS, len(parts), "parts")
    _refuse_past(MAX_PROMPT_CHARACTERS, sum(map(len, parts)), "characters", TooLarge.code)


def validate_name(name: str) -> None:
    if len(name.splitlines()) > 1:
        raise ValidationError("A name is one line.", "not_one_line")


def validate_starters(starters: Any) -> None:
    if not is_list_of_texts(starters) or not all(map(str.strip, starters)):
        raise ValidationError("Give a list of texts, none of them blank.", "not_texts")
    _refuse_past(MAX_STARTERS, len(starters), "starters")
    _refuse_past(MAX_STARTER_CHARACTERS, max(map(len, starters), default=0), "characters a starter")


def validate_skills(skills: list[str]) -> None:
    _refuse_past(MAX_SKILLS, len(skills), "skills")


def validate_prompt(text: str) -> None:
    _refuse_past(MAX_PROMPT_CHARACTERS, len(text), "characters", TooLarge.code)


def validate_description(text: str) -> None:
    _refuse_past(MAX_DESCRIPTION_CHARACTERS, len(text), "characters")


def _refuse_past(limit: int, size: int, unit: str, code: str = "max_length") -> None:
    if size > limit:
        raise ValidationError(f"The limit is {limit:,} {unit}, and this has {size:,}.", code)


MAX_FALLBACKS = 5
MAX_SCHEMA_LENGTH = 50_000


def validate_fallbacks(fallbacks: Any) -> None:
    def is_pair(each: Any) -> bool:
        return isinstance(each, dict) and each.keys() == {"provider", "model"} and is_list_of_texts(list(each.values()))

    if not isinstance(fallbacks, list) or len(fallbacks) > MAX_FALLBACKS or not all(map(is_pair, fallbacks)):
        raise ValidationError(
            f"Give a list of at most {MAX_FALLBACKS}, each with a provider and a model.", "not_a_list"
        )


def validate_output_schema(schema: Any) -> None:
    if not isinstance(schema, dict) or len(text := json.dumps(schema)) > MAX_SCHEMA_LENGTH:
        raise ValidationError(
            f"Give a JSON Schema, as an object of at most {MAX_SCHEMA_LENGTH:,} characters.", "not_a_schema"
        )
    if flaw := schemas.flaw(schema):
        raise ValidationError(f"This is not a JSON Schema. It {flaw}", "not_a_schema")
    if schemas.without_remote_references(schema) != schema or "\\u0000" in text:
        raise ValidationError("A schema cannot refer to another document, or hold a NUL.", "not_a_schema")
    if reference := schemas.dangling_reference(schema):
        raise ValidationError(f"The reference {reference[:80]} leads nowhere.", "not_a_schema")
