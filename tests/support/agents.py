"""Providers, tools and forms for the tests of defining agents. Nothing here calls a model."""

from dataclasses import dataclass

from bs4 import BeautifulSoup

from agents.providers.models import Provider
from tests.support.registries import offer_toolset
from toolsets.contract import Tool

TIME, ASK = "system__current_time", "system__ask_user"


def add_provider(provider_id="lab", models=("small", "large"), kind="openai_compatible"):
    provider = Provider(id=provider_id, kind=kind, base_url="http://127.0.0.1:9/v1", api_key="unused")
    provider.models = [{"name": name, "context_window": 8192} for name in models]
    provider.commit(None)
    return provider


def drop_model(provider_id, name):
    provider = Provider.objects.get(id=provider_id)
    provider.models = [model for model in provider.models if model["name"] != name]
    provider.commit(None)


def add_agent(person, agent_id="helper", **fields):
    return person.create("agents/", **{"id": agent_id, "provider": "lab", "model": "small"} | fields)


@dataclass
class Listing:
    """A toolset that is only ever listed. A tool goes when it is deleted from `descriptions`."""

    id: str
    descriptions: dict

    def tools(self):
        return [Tool(self.id, name, text, {"type": "object"}) for name, text in self.descriptions.items()]


def offer(monkeypatch, toolset_id, **descriptions):
    listing = Listing(toolset_id, descriptions)
    offer_toolset(monkeypatch, listing)
    return listing


def html_of(response):
    assert response.status_code == 200, response.text
    return BeautifulSoup(response.text, "html.parser")


def form_values(response, selector=".agent-form"):
    """What a browser would post from the form, untouched."""
    return values_in(html_of(response).select_one(selector))


def values_in(form):
    values = {}
    for control in form.select("input[name], select[name], textarea[name]"):
        unticked = control.get("type") in ("checkbox", "radio") and not control.has_attr("checked")
        if (
            control.has_attr("disabled")
            or control.get("type") == "submit"
            or unticked
            or control.find_parent("template")
        ):
            continue
        if control.name == "select":
            value = (control.select_one("[selected]") or control.option)["value"]
        elif control.name == "textarea":
            value = control.text.replace("\r\n", "\n").removeprefix("\n").replace("\n", "\r\n")
        else:
            value = control.get("value", "on" * (control.get("type") == "checkbox")).replace("\r", "").replace("\n", "")
        values.setdefault(control["name"], []).append(value)
    return values
