"""The parts of a check, as people write them. Each validator raises a ValidationError that says where."""

from typing import Any

from django.core.exceptions import ValidationError
from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match

from primer_site.core.formats import cel

MAX_ENTRIES = 2_000
MAX_EXPECTATIONS = 50
MAX_PROBLEM_LENGTH = 300
VARIABLES = ("output", "calls")

TEXT = {"type": "string"}


def _list_of(required: list[str], **properties: Any) -> dict[str, Any]:
    entry = {"type": "object", "properties": properties, "required": required, "additionalProperties": False}
    return {"type": "array", "maxItems": MAX_ENTRIES, "items": entry}


CALLS = _list_of(
    ["tool", "result"],
    tool=TEXT | {"minLength": 1},
    arguments={"type": "object"},
    result=TEXT,
    is_error={"type": "boolean"},
    ends_turn={"type": "boolean"},
)
MESSAGES = _list_of(["role", "content"], role={"enum": ["user", "assistant"]}, content=TEXT, calls=CALLS)
STEERS = _list_of(["step", "content"], step={"type": "integer", "minimum": 2}, content=TEXT | {"minLength": 1})
TEXTS = {"type": "array", "maxItems": MAX_EXPECTATIONS, "items": TEXT}


def validate_messages(messages: Any) -> None:
    _validate(MESSAGES, messages)
    if not messages or messages[-1]["role"] != "user":
        raise ValidationError("The last message must be the user's.")
    if any(message["role"] == "user" and message.get("calls") for message in messages):
        raise ValidationError("Only an assistant's message has calls.")


def validate_recording(calls: Any) -> None:
    _validate(CALLS, calls)


def validate_steers(steers: Any) -> None:
    _validate(STEERS, steers)


def validate_texts(texts: Any) -> None:
    _validate(TEXTS, texts)


def validate_conditions(conditions: Any) -> None:
    validate_texts(conditions)
    for number, condition in enumerate(conditions, 1):
        try:
            cel.check(condition, VARIABLES)
        except cel.CelError as error:
            raise ValidationError(f"Condition {number}: {error}") from None


def _validate(schema: dict[str, Any], value: Any) -> None:
    if isinstance(value, list) and len(value) > schema["maxItems"]:
        raise ValidationError(f"There may be {schema['maxItems']:,} entries, and there are {len(value):,}.")
    if error := best_match(Draft202012Validator(schema).iter_errors(value)):
        raise ValidationError(f"At {error.json_path}: {error.message[-MAX_PROBLEM_LENGTH:]}.")
