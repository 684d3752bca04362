"""Every form of the console and of Django admin, found by opening every page."""

import re
from decimal import Decimal

import pytest
from django.urls import resolve

from chats.models import Chat
from primer_site.core.models import AuditEntry
from sessions.graphs.models import Graph
from tests.console.pages import parse
from tests.security.routes import IN, admin_pages, stated_routes
from tests.support.agents import values_in
from toolsets.models import KIND_FIELDS, Kind, Policy, ToolMark
from toolsets.search.models import SearchSettings

# Pages with a field to fill in that change nothing which is stored. Any other such page must be an edit form.
NOT_EDITS = {
    *("login", "password", "reset-password", "new-user", "new-token", "create", "price_create", "policy_create"),
    *("check_create", "check_from_turn", "start", "fire", "upload", "install", "export", "item", "inbox"),
    *("repository_create", "search_create", "continue", "import", "try"),
    # It replaces the user's own keys, which it never shows.
    "connection",
    # It shows a plan, and applies that plan or nothing.
    "sync",
    # These make a new version of a chat, and a new rating in place of the user's own.
    *("edit_message", "regenerate", "rating"),
    # It edits two lists and no other column. tests/chats/test_sharing.py sends it stale.
    "share",
}
# The row of each page whose view does not name a model.
ROWS = {
    "graphs:detail": lambda pk: Graph.objects.get(pk=pk),
    "chats:rename": lambda pk: Chat.objects.get(pk=pk),
    "toolsets:marks": lambda pk: ToolMark.objects.get(toolset=pk),
    "search:settings": lambda: SearchSettings.current(),
    "agents:rule_from_call": lambda item: Policy.objects.get(pk="payments"),
    "agents:targets_from_call": lambda item: Policy.objects.get(pk="payments"),
}
# They say which row or which fields a page is about, or end the login.
LEFT_ALONE = ("toolset", "tool", "kind", "password")
# Saving clears them on a provider of another kind.
LEFT_ALONE += ("api_version", "uses_cloud_identity")
# A row of the kind that the full install has leaves them empty, and saving it clears them.
OF_ANOTHER_KIND = {"cron", "url", "model", *KIND_FIELDS[Kind.OPENAPI]}
TO_FILL_IN = "textarea[name], select[name], input[name]:not([type=hidden], [type=submit])"


def forms_that_post(full):
    """Each with its address and a client that may open it."""
    people = {"admin": full.admin, "operator": full.operator, "member": full.member}
    routes = [each for each in stated_routes(full.ids) if each.is_page and each.read not in ("-", "closed")]
    visits = [
        (next(person for who, person in people.items() if route.outcomes("GET")[who] == IN), route.address)
        for route in routes
    ]
    # Of the users, one whose edit cannot lock the admin out.
    own, other = (f"/user/{person.user.pk}/" for person in (full.admin, full.member))
    visits += [(full.admin, page.replace(own, other)) for page in admin_pages("change", "add", "delete")]
    for person, address in visits:
        response = person.browser.get(address)
        if "html" in response.headers.get("Content-Type", ""):
            for form in parse(response).select("form[method=post], form[hx-post]:not([hx-trigger])"):
                yield person.browser, address, form


def row_of(address):
    match = resolve(address.partition("?")[0])
    if match.app_name == "admin":
        return match.func.model_admin.model.objects.get(pk=match.kwargs["object_id"].replace("_5F", "_"))
    if match.view_name in ROWS:
        return ROWS[match.view_name](**match.kwargs)
    view = match.func.view_class
    return (view.form_class._meta.model if view.form_class else view.model).objects.get(pk=match.kwargs["pk"])


def is_edit(address, form):
    name = resolve(address.partition("?")[0]).url_name
    is_card = form.find_parent(class_="item-card")
    return bool(form.select(TO_FILL_IN)) and not (name in NOT_EDITS or name.endswith("_add") or is_card)


def another_value(column, value):
    if column.is_relation:
        return value
    if column.choices:
        return next(choice for choice, _ in column.choices if choice != value)
    if isinstance(value, bool):
        return not value
    if isinstance(value, int | float | Decimal):
        return value + 1
    if isinstance(value, list):
        return value[1:] or value
    return f"{value}x" if isinstance(value, str) else value


@pytest.mark.timeout(600)
@pytest.mark.slow
def test_no_form_undoes_what_a_colleague_saved_while_it_was_open(full):
    found = list(forms_that_post(full))
    assert [address for _, address, form in found if not form.select("[name=submission]")] == []
    assert [address for _, address, form in found if form.select("[type=number]")] == []
    edits = [(client, address, form) for client, address, form in found if is_edit(address, form)]
    assert [address for _, address, form in edits if not form.select("[name=opened_with]")] == []
    assert len(edits) >= 26

    for client, address, form in edits:
        row, stale = row_of(address), values_in(form) | {"submission": []}
        rows = type(row).objects.filter(pk=row.pk)
        if not re.search("[_-]from", address) and not getattr(row, "managed_by", ""):
            entries = AuditEntry.objects.count()
            assert client.post(address, data=stale).is_redirect, address
            assert AuditEntry.objects.count() == entries, f"Saving {address} untouched changed something."
        saved = 0
        for column in row._meta.concrete_fields:
            before = column.value_from_object(row)
            if column.primary_key or not column.editable or (theirs := another_value(column, before)) == before:
                continue
            if column.name in LEFT_ALONE or (column.name in OF_ANOTHER_KIND and before == column.get_default()):
                continue
            rows.update(**{column.name: theirs})
            saved += client.post(address, data=stale).is_redirect
            assert column.value_from_object(rows.get()) == theirs, (address, column.name)
            rows.update(**{column.name: before})
        # With the built-in model, its only other value would need a provider that can embed.
        assert saved or isinstance(row, SearchSettings), address
