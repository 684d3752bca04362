"""What a harness asks for at install, and how `${{ params.NAME }}` is filled in."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

from agents.providers.models import Provider
from agents.validation import named
from primer_site.core.formats.interpolation import as_text
from primer_site.core.secrecy.detection import spans_in_setting
from primer_site.harnesses import limits

# Each pair of dollar signs stands for one, so an even number of them is no reference.
REFERENCE = re.compile(r"(?<!\$)(\$+)(\{\{\s*params\.(\w+)\s*\}\})")
STAND_IN = "stand-in"


class Parameter(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    kind: Literal["text", "secret", "provider", "model"] = "text"
    description: str = Field("", max_length=limits.MAX_DESCRIPTION_LENGTH)
    default: str | None = Field(None, max_length=limits.MAX_PARAMETER_LENGTH)
    # For a model: the parameter that names its provider.
    provider: str = "provider"

    @model_validator(mode="before")
    @classmethod
    def as_people_write_it(cls, given: Any) -> Any:
        """A name with nothing after it is text to be asked for, and `default: true` is text too."""
        if isinstance(given, dict) and isinstance(given.get("default"), bool):
            return given | {"default": as_text(given["default"])}
        return {} if given is None else given


@dataclass(frozen=True)
class Answer:
    """A parameter as a person is shown it. A secret's `value` is always empty."""

    name: str
    kind: str
    description: str
    value: str
    is_set: bool
    choices: list[str]
    # A kept secret that the sync would send to a new command or URL.
    is_redirected: bool = False

    @property
    def request(self) -> str:
        if self.is_redirected:
            return "Give this secret again, since it would go to a new command or URL."
        if self.kind == "provider" and not self.choices:
            return "There is no provider yet. Add one first."
        return f"Choose from {named(self.choices)}." if self.choices else "This parameter needs a value."


def references(text: str) -> list[str]:
    return [name for dollars, _, name in REFERENCE.findall(text) if len(dollars) % 2]


def keys_in_text(declared: Mapping[str, Parameter], values: Mapping[str, str]) -> list[str]:
    """The keys that were given in parameters which are not declared secret. A default is the file's own text."""
    given = [name for name, each in declared.items() if each.kind == "text" and values[name] != each.default]
    texts = [(name, values[name]) for name in given]
    return [value[start:end] for name, value in texts for start, end in spans_in_setting(name, value)]


def reference_to(name: str) -> str:
    return f"${{{{ params.{name} }}}}"


def fill(value: Any, values: Mapping[str, str]) -> Any:
    def replacement(found: re.Match[str]) -> str:
        pairs, is_reference = divmod(len(found[1]), 2)
        return "$" * pairs + (values[found[3]] if is_reference else found[2])

    return _replace(value, replacement)


def escape(value: Any) -> Any:
    """What `fill` turns back into `value`."""
    return _replace(value, lambda found: found[1] + found[0])


def _replace(value: Any, replacement: Callable[[re.Match[str]], str]) -> Any:
    if isinstance(value, dict):
        return {key: _replace(item, replacement) for key, item in value.items()}
    if isinstance(value, list):
        return [_replace(item, replacement) for item in value]
    return REFERENCE.sub(replacement, value) if isinstance(value, str) else value


def resolve(declared: Mapping[str, Parameter], given: Mapping[str, str]) -> tuple[dict[str, str], list[Answer]]:
    """The values that can be had: given, else the default, else the only choice. And an Answer for each parameter."""
    offers = {provider.id: provider.model_names for provider in Provider.objects.defer("api_key")}
    values: dict[str, str] = {}
    answers = {}
    for name, parameter in sorted(declared.items(), key=lambda pair: pair[1].kind == "model"):
        value, choices = given.get(name, parameter.default), []
        if parameter.kind in ("provider", "model"):
            choices = list(
                offers if parameter.kind == "provider" else offers.get(values.get(parameter.provider, ""), [])
            )
            if value not in choices:
                value = choices[0] if len(choices) == 1 and name not in given else None
        if value is not None:
            values[name] = value
        shown = "" if parameter.kind == "secret" else value or ""
        answers[name] = Answer(name, parameter.kind, parameter.description, shown, value is not None, choices)
    return values, [answers[name] for name in declared]
