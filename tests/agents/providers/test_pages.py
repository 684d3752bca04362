"""The provider pages, their two probes, and Django admin."""

import json

import pytest

from agents.providers.models import Provider
from primer_site.core.models import AuditEntry
from tests.agents.providers.paths import only
from tests.support.agents import add_provider, form_values, html_of
from tests.support.wire.server import KEY

NEW, TEST, FETCH = "/providers/_new/", "/providers/_probe/test/", "/providers/_probe/models/"
FORM = "[data-provider-form]"
TYPED = {
    "kind": "openai_compatible",
    "id": "lab",
    "base_url": "http://127.0.0.1:9/v1",
    "api_key": KEY,
    "model_name": ["small"],
    "model_window": ["8192"],
}


def typed_for(path, **changes):
    return TYPED | {"kind": path.kind, "base_url": path.server.url, "model_name": [path.server.model]} | changes


def probe(person, url, typed):
    """What the page shows in the end, after polling as HTMX does."""
    shown = html_of(person.browser.post(url, data=typed))
    while waiting := shown.select_one("[hx-get]"):
        shown = html_of(person.browser.get(waiting["hx-get"]))
    return shown


def test_the_form_fills_in_known_windows_and_takes_numbers_as_people_type_them(admin):
    rows = {"model_name": ["gpt-4o", " mine ", ""], "model_window": ["", "32,768 ", ""]}
    assert admin.browser.post(NEW, data=TYPED | rows).status_code == 302
    assert Provider.objects.get().models == [
        {"name": "gpt-4o", "context_window": 128_000},
        {"name": "mine", "context_window": 32_768},
    ]


def test_a_failed_save_keeps_what_was_typed_and_never_shows_the_key(admin):
    refused = admin.browser.post(NEW, data=TYPED | {"model_window": [""]})
    [error] = html_of(refused).select("[data-field=models] .field-error p")
    assert "context window of small" in error.text and KEY not in refused.text
    assert admin.browser.post(NEW, data=form_values(refused, FORM) | {"model_window": ["4096"]}).status_code == 302
    assert (Provider.objects.get().api_key, Provider.objects.get().model_names) == (KEY, ["small"])


def test_an_edit_keeps_the_key_until_it_is_removed(admin):
    admin.browser.post(NEW, data=TYPED)
    form = admin.browser.get("/providers/lab/edit/")
    assert KEY not in form.text + admin.browser.get("/providers/lab/").text
    admin.browser.post("/providers/lab/edit/", data=form_values(form, FORM) | {"max_concurrency": "3"})
    assert Provider.objects.values_list("api_key", "max_concurrency").get() == (KEY, 3)
    admin.browser.post("/providers/lab/edit/", data=form_values(form, FORM) | {"remove_key": "on"})
    assert Provider.objects.get().api_key == ""


def test_the_list_searches_and_filters(operator):
    add_provider()
    add_provider("claude", ["haiku"], kind="anthropic")
    for query in ("q=haiku", "kind=anthropic"):
        assert [link.text for link in html_of(operator.browser.get(f"/providers/?{query}")).select("td a")] == [
            "claude"
        ]


def test_only_admins_change_or_probe_providers(operator, member):
    add_provider()
    for url in (NEW, TEST, FETCH, "/providers/lab/edit/", "/providers/lab/delete/", "/providers/lab/test/"):
        assert operator.browser.post(url, data=TYPED).status_code == 403, url
    assert member.browser.get("/providers/lab/").status_code == 403


def test_test_connection_gets_a_real_answer_and_saves_nothing(admin, tuned):
    assert "gpt-4o answered" in probe(admin, TEST, typed_for(tuned)).select_one(".success").text
    assert len(tuned.server.requests) == 1 and not Provider.objects.exists()


@pytest.mark.parametrize("url", [TEST, FETCH])
def test_a_probe_with_a_wrong_key_says_what_to_fix(admin, tuned, url):
    said = probe(admin, url, typed_for(tuned, api_key="sk-wrong-and-secret")).select_one(".danger").text
    assert "Check the provider's API key" in said and "wrong-and-secret" not in said


def test_a_stored_key_is_tried_only_at_its_own_address(admin, tuned):
    admin.browser.post(NEW, data=typed_for(tuned))
    assert probe(admin, "/providers/lab/test/", {}).select(".success")
    assert probe(admin, f"{TEST}?stored=lab", typed_for(tuned, api_key="")).select(".success")
    moved = typed_for(tuned, api_key="", base_url=f"{tuned.server.url}/elsewhere")
    assert "give the key again" in probe(admin, f"{TEST}?stored=lab", moved).text
    assert len(tuned.server.requests) == 2


@only("openai_compatible", "anthropic", "gemini", "ollama")
def test_fetch_models_lists_them_with_the_windows_that_are_known(admin, path):
    found = probe(admin, FETCH, typed_for(path, model_name=[""], model_window=[""])).select("[data-window]")
    windows = {box["value"]: box["data-window"] for box in found}
    assert int(windows.pop(path.server.model)) > 30_000
    assert windows == ({"served-by-vllm": "32768", "mystery": ""} if path.kind == "openai_compatible" else {})


def test_django_admin_validates_audits_and_hides_the_key(admin):
    fields = TYPED | {"stall_seconds": "60", "models": json.dumps([{"name": "small", "context_window": 8192}])}
    refused = admin.browser.post("/admin/providers/provider/add/", data=fields | {"base_url": "nowhere"})
    assert "http or https" in html_of(refused).select_one(".field-base_url .errorlist").text
    assert admin.browser.post("/admin/providers/provider/add/", data=fields).status_code == 302
    assert Provider.objects.get().api_key == KEY
    assert "http://127.0.0.1:9/v1" in str(list(AuditEntry.objects.values()))
    for page in ("provider/lab/change/", "provider/?q=small", "slot/?q=lab", "download/?q=small"):
        assert KEY not in str(html_of(admin.browser.get(f"/admin/providers/{page}")))
