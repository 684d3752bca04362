"""Numbers as people type them, in the console and in Django admin."""

from decimal import Decimal

import pytest

from agents.budgets.models import Budget
from agents.models import Agent
from agents.providers.models import Provider
from tests.console.pages import texts
from tests.support.agents import add_provider, form_values

READ = {
    "max_tokens": {"4,000": 4000, "1 000 000": 10**6, "1.000.000": 10**6, "4\u202f000": 4000, "1e6": 10**6, "40.0": 40},
    "max_cost": {"0,7": "0.7", "0,125": "0.125", "1000.125": "1000.125", "1.125": "1.125", "1,000.50": "1000.5"}
    | {"1.000,5": "1000.5", "1,000,000": "1000000", "2.50000000": "2.5", "1000,125": "1000.125"},
}
REFUSED = {
    "max_tokens": {"4.000": "could mean 4000 or 4", "4,5": "whole number", "4k": "“4k” cannot be read"}
    | {"1,00,0": "cannot be read", "-4,000": "greater than or equal to", "9" * 51: "at most 50"},
    "max_cost": {"1,125": "could mean 1125 or 1.125", "0.1234567": "6 decimal places", "NaN": "cannot be read"},
}


def errors(response):
    return texts(response, ".field-error, .errorlist")


@pytest.mark.parametrize("address", ["/budgets/_new/", "/admin/budgets/budget/add/"])
def test_a_number_is_read_exactly_or_refused_with_the_cause(admin, address):
    for name, cases in READ.items():
        for typed, number in cases.items():
            assert errors(admin.browser.post(address, data={"scope": "tree", name: typed})) == [], typed
            assert getattr(Budget.objects.latest("created_at"), name) == Decimal(number), typed
    for name, cases in REFUSED.items():
        for typed, cause in cases.items():
            response = admin.browser.post(address, data={"scope": "tree", name: typed})
            (error,) = errors(response)
            assert cause in error
            assert form_values(response, "form[novalidate]")[name] == [typed]
    assert errors(admin.browser.post(address, data={"scope": "tree"})) == ["Give a token limit, a cost limit or both."]


def test_an_agents_and_a_providers_numbers_are_read_in_the_same_way(admin):
    add_provider()
    agent = {"provider": "lab", "model": "small", "min_role": "member", "max_output_tokens": "4,000"}
    provider = form_values(admin.browser.get("/providers/lab/edit/"), ".form-panel")

    assert (
        "more digits" in errors(admin.browser.post("/agents/_new/", data=agent | {"temperature": "0." + "7" * 30}))[0]
    )
    admin.browser.post("/agents/_new/", data=agent | {"temperature": "0,7"})
    refused = admin.browser.post("/providers/lab/edit/", data=provider | {"model_window": ["12,8", "1"]})
    admin.browser.post("/providers/lab/edit/", data=provider | {"model_window": ["128,000", "32 768"]})

    assert Agent.objects.values_list("temperature", "max_output_tokens").get() == (0.7, 4000)
    assert errors(refused) == ["The context window of small: Enter a whole number. “12,8” has decimals."]
    assert [model["context_window"] for model in Provider.objects.get().models] == [128_000, 32_768]


def test_a_price_and_a_limit_are_shown_with_every_digit(admin):
    add_provider()
    admin.browser.post("/prices/_new/", data={"provider": "lab", "model": "small", "input": "1000.125", "output": "2"})
    admin.create("budgets/", id="cap", scope="tree", max_cost="1.005")

    assert texts(admin.browser.get("/prices/"), "td.number")[-3:] == ["$1,000.125", "$2.00", "$1,000.125"]
    assert "$1.005" in admin.browser.get("/budgets/").text
    assert form_values(admin.browser.get("/budgets/cap/edit/"), ".form-panel")["max_cost"] == ["1.005"]
