"""The variables that a graph's expressions see."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from primer_site.core.formats import cel, interpolation
from primer_site.core.formats.cel import CelError

VARIABLES = ("input", "nodes")

_HAS = re.compile(r"has\(\s*nodes\.(\w+)\s*(\.output)?\s*\)")


def fields_read(expression: str, variable: str) -> set[str] | None:
    """The fields of a variable that the expression names, or None if it uses the variable as a whole."""
    uses = cel.fields_named(expression, variable)
    return set(uses) if all(uses) else None


@dataclass(frozen=True)
class Scope:
    input: Any
    outputs: Mapping[str, Any]
    more: Mapping[str, Any] = field(default_factory=dict)

    def with_item(self, item: Any) -> "Scope":
        return replace(self, more={"item": item})

    def evaluate(self, expression: str) -> Any:
        try:
            return cel.evaluate(expression, self._variables(expression))
        except CelError as error:
            raise CelError(f"{expression} could not be evaluated. {error}") from error

    def holds(self, expression: str) -> bool:
        if not isinstance(value := self.evaluate(expression), bool):
            raise CelError(f"{expression} is neither true nor false.")
        return value

    def fill(self, template: Any) -> Any:
        return interpolation.fill(template, self.evaluate)

    def _variables(self, expression: str) -> dict[str, Any]:
        # Handing a value to CEL copies it, so each item of a map must not be given the whole list again.
        given, names = self.input, fields_read(expression, "input")
        if isinstance(given, dict) and names is not None:
            given = {name: given[name] for name in names if name in given}
        names = fields_read(expression, "nodes")
        # A node that has not run has a null output, and `has` is false for it.
        nodes: dict[str, Any] = {name: {"output": None} for name in names or ()}
        for name, of_output in _HAS.findall(expression):
            nodes.pop(name, None)
            nodes |= {name: {}} if of_output else {}
        nodes |= {name: {"output": output} for name, output in self.outputs.items() if names is None or name in names}
        return {"input": given, "nodes": nodes, **self.more}
