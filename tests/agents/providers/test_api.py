"""Providers through the API."""

import pytest
from django.db import connection

from agents.providers.models import Provider
from primer_site.core.models import AuditEntry
from tests.support.agents import add_agent

SECRET = "sk-very-secret-0123"
MODEL = {"name": "small", "context_window": 8192}
LAB = {"id": "lab", "kind": "openai_compatible", "base_url": "http://127.0.0.1:9/v1", "models": [MODEL]}


def test_a_provider_is_created_read_changed_and_deleted(admin):
    assert admin.create("providers/", **LAB).items() >= LAB.items()
    assert admin.api.patch("providers/lab/", json={"max_concurrency": 2}).status_code == 200
    [listed] = admin.api.get("providers/").json()["results"]
    assert listed.items() >= (LAB | {"max_concurrency": 2}).items()
    assert admin.api.put("providers/lab/", json=listed | {"max_concurrency": None}).json()["max_concurrency"] is None
    assert admin.api.delete("providers/lab/").status_code == 204
    assert admin.api.get("providers/lab/").status_code == 404


def test_a_hosted_kind_needs_neither_an_id_nor_an_address(admin):
    made = admin.create("providers/", kind="anthropic", api_key=SECRET, models=[MODEL])
    assert made["id"].startswith("provider-")
    assert Provider.objects.get().endpoint("small").base_url == "https://api.anthropic.com"


def test_the_key_is_encrypted_and_never_read_back(admin):
    made = admin.create("providers/", **LAB, api_key=f" {SECRET}\n")
    assert made["has_api_key"] and Provider.objects.get().api_key == SECRET
    with connection.cursor() as cursor:
        cursor.execute("SELECT api_key FROM providers_provider")
        at_rest = cursor.fetchone()
    assert SECRET not in str([made, admin.api.get("providers/").text, at_rest, list(AuditEntry.objects.values())])


def test_the_key_stays_until_it_is_removed(admin):
    admin.create("providers/", **LAB, api_key=SECRET)
    assert admin.api.put("providers/lab/", json=LAB).json()["has_api_key"]
    assert not admin.api.patch("providers/lab/", json={"api_key": None}).json()["has_api_key"]


@pytest.mark.parametrize(
    ("wrong", "field"),
    [
        ({"kind": "psychic"}, "kind"),
        ({"base_url": ""}, "base_url"),
        ({"base_url": "localhost:8080"}, "base_url"),
        ({"base_url": "http://me:secret@127.0.0.1/v1"}, "base_url"),
        ({"base_url": "http://127.0.0.1:99999/v1"}, "base_url"),
        ({"api_key": "two\nlines"}, "api_key"),
        ({"max_concurrency": 0}, "max_concurrency"),
        ({"models": []}, "models"),
        ({"models": [MODEL, MODEL]}, "models"),
        ({"models": [{"name": "small"}]}, "models.0.context_window"),
        ({"models": [MODEL | {"context_window": 0}]}, "models.0.context_window"),
        ({"models": [MODEL | {"price": 1}]}, "models.0.price"),
        ({"kind": "local", "models": [MODEL | {"name": "../weights"}]}, "models"),
        ({"colour": "red"}, "colour"),
    ],
)
def test_a_wrong_field_is_named(admin, wrong, field):
    response = admin.api.post("providers/", json=LAB | wrong)
    assert (response.status_code, [error["attr"] for error in response.json()["errors"]]) == (400, [field])
    assert not Provider.objects.exists()


@pytest.mark.parametrize("pasted", ["http://127.0.0.1:9/v1/", " http://127.0.0.1:9/v1/chat/completions\n"])
def test_an_address_may_be_pasted_as_people_copy_it(admin, pasted):
    admin.create("providers/", **LAB | {"base_url": pasted})
    assert Provider.objects.get().endpoint("small").base_url == "http://127.0.0.1:9/v1"


def test_operators_read_providers_and_only_admins_write_them(admin, operator, member):
    admin.create("providers/", **LAB)
    assert operator.api.get("providers/lab/").status_code == 200
    assert operator.api.patch("providers/lab/", json={"max_concurrency": 1}).status_code == 403
    assert member.api.get("providers/").status_code == 403


def test_a_provider_in_use_is_not_deleted(admin):
    admin.create("providers/", **LAB)
    add_agent(admin)
    response = admin.api.delete("providers/lab/")
    assert response.status_code == 409 and "helper" in response.text
