from itertools import pairwise

import pytest
from django.db import connection
from django.template.loader import render_to_string
from django.test import Client
from django.test.utils import CaptureQueriesContext

from primer_site.core import navigation
from primer_site.core.models import User
from tests.console.pages import IN_DIALOG, parse, texts

NAMES = "tbody td:first-child a"


@pytest.fixture
def crowd():
    User.objects.bulk_create(User(username=f"user{number:02}", is_active=number % 2) for number in range(60))


def test_pages_forbid_inline_code_and_other_hosts(nobody):
    policy = nobody.get("/login/").headers["Content-Security-Policy"]
    assert "default-src 'self'" in policy
    assert "unsafe" not in policy


def test_the_nav_offers_only_pages_that_the_role_may_open(member, operator, admin):
    offered = {}
    for person in (member, operator, admin):
        links = parse(person.browser.get("/")).select(".nav-link")
        offered[person] = {link.get_text(strip=True) for link in links}
        assert {link["href"]: person.browser.get(link["href"]).status_code for link in links} == {
            link["href"]: 200 for link in links
        }
    assert "API tokens" in offered[member]
    assert {"Users", "Audit log", "Django admin"} <= offered[admin] - offered[operator]


def test_the_nav_marks_the_entry_that_a_page_belongs_to(admin):
    assert texts(admin.browser.get("/users/new/"), ".nav-link[aria-current]") == ["Users"]


def test_approvals_lie_under_toolsets_and_llm_under_providers(operator):
    links = [(link.get_text(strip=True), link) for link in parse(operator.browser.get("/")).select(".nav-link")]
    nested = {(above, label) for (above, _), (label, link) in pairwise(links) if "nested" in link["class"]}
    assert nested >= {("Toolsets", "Approvals"), ("Providers", "LLM")}


def test_a_long_nav_folds_the_sections_that_the_page_is_not_in(admin, member):
    folded = "nav details:not([open]) > summary"
    assert texts(admin.browser.get("/"), folded) == ["Manage", "Account"]
    assert texts(admin.browser.get("/users/"), folded) == ["Account"]
    assert texts(member.browser.get("/"), folded) == []
    assert texts(member.browser.get("/"), "nav summary") == ["Account"]


def test_a_registered_counter_shows_beside_its_entry(member, monkeypatch):
    monkeypatch.setitem(navigation.counters, "accounts:tokens", lambda user: len(user.username))
    assert texts(member.browser.get("/"), "#api-tokens-count") == ["6"]


def test_a_stranger_is_sent_to_the_login_and_a_fragment_reloads_its_page(nobody):
    assert nobody.get("/users/?q=a").headers["Location"] == "/login/?next=/users/%3Fq%3Da"
    assert nobody.get("/users/new/", headers=IN_DIALOG).headers["HX-Refresh"] == "true"


def test_a_lesser_role_is_told_which_role_it_needs(operator):
    response = operator.browser.get("/users/")
    assert response.status_code == 403
    assert texts(response, "[data-reason]") == ["This needs the admin role, and yours is operator."]


def test_error_pages_give_a_reason(member, nobody):
    for response, status in [
        (member.browser.get("/nowhere/"), 404),
        (nobody.get("/nowhere/"), 404),
        (nobody.post("/login/"), 403),
        (member.browser.post("/tokens/new/", data={"name": "x" * 5 * 2**20}), 400),
    ]:
        assert response.status_code == status
        assert texts(response, "[data-reason]")
    assert "data-reason" in render_to_string("500.html")


def test_paging_keeps_the_search(admin, crowd):
    first = admin.browser.get("/users/?q=user")
    second = admin.browser.get("/users/" + parse(first).select_one("[rel=next]")["href"])
    assert texts(first, NAMES) + texts(second, NAMES) == [f"user{number:02}" for number in range(60)]
    assert not texts(second, "[rel=next]")


def test_search_and_filters_combine(admin, crowd):
    response = admin.browser.get("/users/", params={"q": " USER  r0 ", "active": "False"})
    assert texts(response, NAMES) == ["user00", "user02", "user04", "user06", "user08"]
    assert texts(response, "option[selected]") == ["Deactivated"]


@pytest.mark.parametrize("query", ["q=%25", "role=king", "page=99999999999999999999"])
def test_a_list_says_when_nothing_matches(admin, query):
    assert texts(admin.browser.get(f"/users/?{query}"), ".main .empty h2") == ["No matches"]


@pytest.mark.parametrize("page", ["0", "-1", "two", ""])
def test_what_is_no_page_number_gives_the_first_page(admin, page):
    assert texts(admin.browser.get("/users/", params={"page": page}), NAMES) == ["admin"]


def test_a_search_fetches_only_the_results_and_counts_nothing(admin, crowd):
    client = Client(headers={"HX-Request": "true", "HX-Target": "results"})
    client.cookies["sessionid"] = admin.session_id
    with CaptureQueriesContext(connection) as queries:
        response = client.get("/users/?q=user")
    assert len(texts(response, NAMES)) == 50
    assert not texts(response, ".sidebar, .filter-bar")
    assert [query for query in queries if "COUNT(" in query["sql"]] == []


def test_a_form_is_a_fragment_in_the_dialog_and_a_page_elsewhere(admin):
    fragment, page = admin.browser.get("/users/new/", headers=IN_DIALOG), admin.browser.get("/users/new/")
    assert texts(fragment, "#dialog-title") == texts(page, "h1") == ["New user"]
    assert "<html" not in fragment.text
    assert "hx-post" not in page.text
