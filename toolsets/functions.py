"""A toolset made of typed Python functions."""

import asyncio
import inspect
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypedDict, TypeVar, Unpack, get_type_hints, overload

import pydantic
from django.core.exceptions import ImproperlyConfigured
from django.db import connections
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import to_json

from toolsets.contract import ANY_CALL, CallContext, Outcome, Result, Tool, ToolError
from toolsets.guard.marks import has_argument

MAX_THREADS = 32

# Apart from the ORM's executor and the loop's own, so that slow tools hold up neither.
_threads = ThreadPoolExecutor(MAX_THREADS, thread_name_prefix="tool")

F = TypeVar("F", bound=Callable[..., Any])


class ToolOptions(TypedDict, total=False):
    safe_to_repeat: bool
    in_order: bool
    trusted: bool
    acts: bool
    targets: Sequence[str]
    stays_inside: bool


class FunctionToolset:
    def __init__(self, id: str, **defaults: Unpack[ToolOptions]) -> None:
        """`defaults` hold for each tool that does not say otherwise."""
        self.id = id
        self._defaults = defaults
        self._functions: dict[str, _Function] = {}
        self._tools: list[Tool] = []

    @overload
    def tool(self, function: F, /) -> F: ...
    @overload
    def tool(self, /, *, name: str = "", **options: Unpack[ToolOptions]) -> Callable[[F], F]: ...
    def tool(
        self, function: F | None = None, /, *, name: str = "", **options: Unpack[ToolOptions]
    ) -> F | Callable[[F], F]:
        """Offer a function as a tool. Its docstring is the description, and its annotations make the schema."""

        def add(function: F) -> F:
            tool_name = name or function.__name__
            if tool_name in self._functions:
                raise ImproperlyConfigured(f"The toolset {self.id} has two tools named {tool_name}.")
            typed = self._functions[tool_name] = _Function(function)
            description = inspect.getdoc(function) or ""
            fields: dict[str, Any] = {**self._defaults, **options}
            if "targets" in fields:
                fields["targets"] = _checked_targets(tool_name, typed.schema(), fields["targets"])
            self._tools.append(Tool(self.id, tool_name, description, typed.schema(), **fields))
            return function

        return add(function) if function else add

    def tools(self) -> Sequence[Tool]:
        return self._tools

    async def call(self, name: str, arguments: dict[str, Any], context: CallContext) -> Outcome:
        value = await self._functions[name].call(arguments, context)
        if isinstance(value, Outcome):
            return value
        return Result(value if isinstance(value, str) else to_json(value, fallback=str).decode())


def _checked_targets(name: str, schema: dict[str, Any], targets: Sequence[str]) -> tuple[str, ...]:
    """A misspelt one would guard nothing."""
    targets = (targets,) if isinstance(targets, str) else tuple(targets)
    for target in targets:
        if target != ANY_CALL and not has_argument(schema, target):
            raise ImproperlyConfigured(f"{name} has no argument {target} to be its target.")
    return targets


class _Function:
    """A function, with a pydantic model that turns JSON into its annotated types."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.context_names: list[str] = []
        hints = get_type_hints(function, include_extras=True)
        fields: dict[str, Any] = {}
        for name, parameter in inspect.signature(function).parameters.items():
            if name not in hints or parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
                raise ImproperlyConfigured(f"{function.__name__}: {name} must be a named parameter with a type.")
            if hints[name] is CallContext:
                self.context_names.append(name)
            else:
                # The prefix lets a parameter be called `json` or `copy`, which pydantic keeps for itself.
                fields[f"field_{name}"] = (
                    hints[name],
                    ... if parameter.default is parameter.empty else parameter.default,
                )
        config = pydantic.ConfigDict(extra="forbid", alias_generator=_parameter_name)
        self.model = pydantic.create_model(function.__name__, __config__=config, **fields)

    def schema(self) -> dict[str, Any]:
        schema = self.model.model_json_schema(schema_generator=_WithoutTitles)
        del schema["title"]
        return schema

    async def call(self, arguments: dict[str, Any], context: CallContext) -> Any:
        try:
            values = self.model.model_validate(arguments)
        except pydantic.ValidationError as error:
            problems = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
            raise ToolError("; ".join(problems)) from error
        keywords = {_parameter_name(field): value for field, value in values} | dict.fromkeys(
            self.context_names, context
        )
        if inspect.iscoroutinefunction(self.function):
            return await self.function(**keywords)
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(_threads, self._call_in_thread, keywords, context, loop)

    def _call_in_thread(self, keywords: dict[str, Any], context: CallContext, loop: asyncio.AbstractEventLoop) -> Any:
        # The call may have queued for a thread for long enough that its run is another worker's by now.
        asyncio.run_coroutine_threadsafe(context.confirm(), loop).result()
        try:
            return self.function(**keywords)
        except StopIteration as error:  # A future cannot carry it, and the call would never end.
            raise RuntimeError("StopIteration") from error
        finally:
            connections.close_all()


def _parameter_name(field: str) -> str:
    return field.removeprefix("field_")


class _WithoutTitles(GenerateJsonSchema):
    """A title repeats the parameter's name, and would cost tokens in each request."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False
