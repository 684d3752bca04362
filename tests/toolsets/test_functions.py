import json
import re
from datetime import date, datetime, timedelta
from pathlib import Path

import pytest
from django.apps import apps
from django.core.exceptions import ImproperlyConfigured

from tests.support.registries import restore_afterwards
from tests.toolsets.calling import call
from toolsets import registry
from toolsets.contract import CallContext, Result, ToolError
from toolsets.functions import FunctionToolset

EXAMPLES = Path(__file__).parents[2] / "examples"

reserved = FunctionToolset("web")
misnamed = FunctionToolset("my__tools")


@pytest.fixture(autouse=True)
def own_registry(monkeypatch):
    restore_afterwards(monkeypatch, registry.in_code)


@pytest.fixture
def desk():
    toolset = FunctionToolset("desk")
    registry.register(toolset)
    return toolset


def start_with(settings, path):
    settings.PRIMER_TOOLSETS = [path]
    apps.get_app_config("toolsets").ready()


def test_the_example_loads_as_its_first_line_says(settings, monkeypatch, operator):
    monkeypatch.syspath_prepend(EXAMPLES)
    start_with(settings, re.search(r"PRIMER_TOOLSETS=([\w.]+)", (EXAMPLES / "text_tools.py").read_text())[1])
    [tool] = operator.api.get("tools/?toolset=text").json()["results"]
    assert tool["description"].startswith("Count the words")
    assert tool["input_schema"]["required"] == ["passage"]
    assert call("text__count_words", passage="a big red bus", shortest=2) == Result("3")
    assert "count_words" in operator.browser.get("/toolsets/text/").text


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("no_such_module.tools", "cannot import no_such_module.tools"),
        ("json.loads", "is not a toolset"),
        (f"{__name__}.reserved", "which primer reserves"),
        (f"{__name__}.misnamed", "holds no __"),
    ],
)
def test_a_wrong_setting_stops_the_start_with_its_cause(settings, path, cause):
    with pytest.raises(ImproperlyConfigured, match=cause):
        start_with(settings, path)


def test_a_function_gets_its_own_types_and_the_caller(desk):
    @desk.tool
    def due(start: date, context: CallContext, copy: int = 1) -> dict:
        return {"day": start + timedelta(copy), "for": context.username}

    assert list(desk.tools()[0].input_schema["properties"]) == ["start", "copy"]
    assert json.loads(call("desk__due", start="2030-01-31").text) == {"day": "2030-02-01", "for": "ada"}
    assert call("desk__due", start="soon").text.startswith("start: Input should be a valid date")


@pytest.mark.parametrize(
    ("error", "text"),
    [
        (ToolError("No such desk."), "No such desk."),
        (KeyError("x"), "The tool failed with KeyError: 'x'"),
        (SystemExit(2), "The tool failed with SystemExit: 2"),
        (StopIteration(), "The tool failed with RuntimeError: StopIteration"),
    ],
)
def test_whatever_a_function_raises_is_an_error_result(desk, error, text):
    @desk.tool
    def broken() -> str:
        raise error

    assert call("desk__broken") == Result(text, is_error=True)


def test_a_parameter_without_a_type_is_refused(desk):
    with pytest.raises(ImproperlyConfigured, match="order must be a named parameter with a type"):
        desk.tool(lambda order: order)


def test_the_current_time_is_in_the_zone_asked_for():
    def offset(**arguments):
        return datetime.fromisoformat(json.loads(call("system__current_time", **arguments).text)["time"]).utcoffset()

    assert (offset(), offset(timezone="Asia/Kolkata")) == (timedelta(), timedelta(hours=5.5))
    for wrong in ("Mars/Olympus", "../up", "Europe"):
        assert call("system__current_time", timezone=wrong).text.startswith("Unknown timezone")
