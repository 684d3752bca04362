import pytest
from django.core.exceptions import ValidationError

from agents.providers.models import Provider
from tests.support.agents import add_provider, form_values
from tests.support.lab import ok
from tests.toolsets.calling import refusal

MOVED = "http://localhost:9/v1"
FORMS = [("/providers/lab/edit/", "form.form-panel"), ("/admin/providers/provider/lab/change/", "#provider_form")]


def stored():
    return Provider.objects.values_list("base_url", "api_key").get()


def test_a_new_address_needs_the_key_again_in_the_api(admin):
    add_provider()
    row = ok(admin.api.patch("providers/lab/", json={"base_url": "http://127.0.0.1:9/v1/", "kind": "openai"}))
    for change in ({"base_url": MOVED}, {"base_url": ""}, {"kind": "local"}):
        assert "give the key again" in refusal(admin.api.patch("providers/lab/", json=change))["api_key"]
    assert list(refusal(admin.api.put("providers/lab/", json=row | {"base_url": MOVED}))) == ["api_key"]

    ok(admin.api.patch("providers/lab/", json={"base_url": "", "api_key": "unused"}))
    assert list(refusal(admin.api.patch("providers/lab/", json={"kind": "groq"}))) == ["api_key"]
    ok(admin.api.patch("providers/lab/", json={"base_url": MOVED, "api_key": None}))
    assert stored() == (MOVED, "")


def test_the_rule_is_the_models(server):
    provider = add_provider()
    provider.base_url = MOVED
    with pytest.raises(ValidationError, match="give the key again"):
        provider.commit(None)


@pytest.mark.parametrize(("path", "selector"), FORMS)
def test_a_form_takes_the_key_again_or_removes_it_but_not_both(admin, path, selector):
    before = (add_provider().base_url, "unused")
    values = form_values(admin.browser.get(path), selector)
    assert "give the key again" in admin.browser.post(path, data=values | {"base_url": MOVED}).text
    both = admin.browser.post(path, data=values | {"api_key": "sk-new", "remove_key": "on"})
    assert "not both" in both.text and stored() == before

    assert admin.browser.post(path, data=values | {"base_url": MOVED, "api_key": "unused"}).is_redirect
    assert stored() == (MOVED, "unused")
    assert admin.browser.post(path, data=form_values(both, selector) | {"remove_key": "on"}).is_redirect
    assert stored() == (MOVED, "")
