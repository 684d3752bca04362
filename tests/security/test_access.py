"""Every route, socket and admin page, as each role and as nobody."""

import re
from collections import defaultdict
from itertools import product

import pytest
from django.apps import apps
from django.contrib import admin as django_admin
from django.urls import get_resolver, resolve
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from primer_site.core import access
from primer_site.urls import socket_routes
from tests.security.routes import IN, admin_pages, stated_routes
from tests.support.full_install import PRIVATE, SECRET, TAG

WRITES = ("POST", "PUT", "PATCH", "DELETE")
SHAREABLE = re.compile("/(sessions|runs|inbox|workspaces)/")


def patterns_under(resolver, prefix=""):
    for pattern in resolver.url_patterns:
        route = prefix + str(pattern.pattern).removeprefix("^" if prefix else "")
        yield from patterns_under(pattern, route) if hasattr(pattern, "url_patterns") else [route]


def methods_of(route):
    if route.path == "/mcp":
        return ["POST"]
    view = None if route.is_socket else resolve(route.path).func
    kind = getattr(view, "cls", None) or getattr(view, "view_class", None)
    names = getattr(view, "actions", None) or [name for name in dir(kind) if route.path != "/logout/" or name != "get"]
    # Django's form views take a PUT as they take a POST.
    offered = ("GET", "POST", "DELETE") if route.is_page else ("GET", *WRITES)
    return [method for method in offered if method.lower() in names] or ["GET"]


def test_every_route_has_a_stated_rule():
    routes = stated_routes(defaultdict(lambda: 1))
    stated = {resolve(route.path).route for route in routes if not route.is_socket and route.path != "/mcp"}
    sockets = [route.path[1:] for route in routes if route.is_socket]
    reached = {next(socket for socket in socket_routes if socket.pattern.match(path)) for path in sockets}

    assert {route for route in patterns_under(get_resolver()) if not route.startswith("admin/")} - stated == set()
    assert set(socket_routes) - reached == set()
    for route in routes:
        methods = set(methods_of(route))
        assert (route.read != "-", route.write != "-") == ("GET" in methods, bool(methods - {"GET"})), route


def test_every_write_to_what_operators_share_is_tried_on_an_admins():
    """A route that changes a session, a run, an item or a workspace must also be stated for one that is only seen."""
    routes = [route for route in stated_routes(defaultdict(lambda: 1)) if route.write != "-"]
    owned = {resolve(each.path).route for each in routes if each.write == "own" and SHAREABLE.search(each.path)}

    assert owned - {resolve(each.path).route for each in routes if each.write == "admins-shared"} == set()
    assert len(owned) > 15


def test_a_rule_gives_one_answer_for_a_row_and_for_a_list(full, make_person):
    people = [full.member, full.operator, full.admin, make_person("other", "operator")]
    for model, action, person in product(filter(access.has_rules, apps.get_models()), access.Action, people):
        one_by_one = {row for row in model.objects.all() if access.may(person.user, action, row)}
        assert one_by_one == set(access.restrict(model, person.user, action)), (model, action, person.user)


class Walk:
    """Collects whatever is not as stated, so that one run shows all of it."""

    def __init__(self, full, make_person):
        self.full, self.wrong = full, []
        self.people = {"nobody": None, "member": full.member, "operator": full.operator, "admin": full.admin}
        self.people |= {f"other {role}": make_person(f"other-{role}", role) for role in ("member", "operator")}
        # With a CSRF token, a stranger's POST gets as far as the check of the login.
        full.nobody.cookies["csrftoken"] = full.nobody.headers["X-CSRFToken"] = "x" * 32

    def request(self, who, method, address, is_page=True):
        person = self.people[who]
        client = self.full.nobody if person is None else person.browser if is_page else person.api
        body = {} if is_page or method == "GET" else {"json": {}}
        response = client.request(method, self.full.admin.server + address, **body)
        # The call record holds the arguments of what acted.
        is_overseen = who == "admin" and address.startswith(("/admin/", "/record/", "/api/v1/calls/"))
        forbidden = {SECRET: True, PRIVATE: who != "member" and not is_overseen}
        forbidden[TAG[-40:]] = "html" in response.headers.get("Content-Type", "")
        for text, is_forbidden in forbidden.items():
            self.expect(not (is_forbidden and text in response.text), who, address, "shows", text)
        to_login = response.headers.get("Location", "").startswith(("/login/?next=", "/admin/login/?next="))
        return 401 if to_login else response.status_code

    def expect(self, holds, *what):
        if not holds:
            self.wrong.append(what)

    def read_and_be_refused(self, route, method):
        outcomes = route.outcomes(method)
        for who, outcome in outcomes.items():
            # The second of a role is asked only where owning a row could matter.
            repeats = (who, outcome) in (("other member", 403), ("other operator", outcomes["operator"]))
            if not repeats and (outcome != IN or method == "GET"):
                status = self.request(who, method, route.address, route.is_page)
                error = route.error_when_read if outcome == IN else outcome
                self.expect(status == error if error else status < 400, who, method, route.address, status)

    def write(self, route, method):
        """As the least of those who may. The body is empty, and the row may be gone by now."""
        for who in [who for who, outcome in route.outcomes(method).items() if outcome == IN][:1]:
            status = self.request(who, method, route.address, route.is_page)
            # The owner sees an approval, and only an operator may decide it.
            refusals = (401,) if route.write == "own-or-operator" else (401, 403)
            self.expect(status < 500 and status not in refusals, who, method, route.address, status)

    def connect(self, route):
        for who, outcome in route.outcomes("GET").items():
            person = self.people[who]
            logins = [{}]
            if person:
                logins = [{"Authorization": f"Bearer {person.token}"}, {"Cookie": f"sessionid={person.session_id}"}]
            for login in logins:
                self.expect(self.opens(route, login) == (outcome == IN), who, route.address, *login)
            if outcome == IN:
                elsewhere = logins[-1] | {"Origin": self.full.listener.url.rstrip("/")}
                self.expect(not self.opens(route, elsewhere), who, route.address, "from another origin")

    def opens(self, route, headers):
        address = self.full.admin.server.replace("http", "ws") + route.address
        try:
            with connect(address, additional_headers=headers, proxy=None):
                return True
        except InvalidStatus:
            return False


@pytest.fixture
def walk(full, make_person):
    return Walk(full, make_person)


@pytest.mark.timeout(600)
@pytest.mark.slow
def test_each_route_lets_in_only_whom_its_rule_names(full, walk, monkeypatch):
    # One route starts pip.
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", "")
    routes = stated_routes(full.ids)
    uses = [(route, method) for route in routes if not route.is_socket for method in methods_of(route)]

    for route, method in uses:
        walk.read_and_be_refused(route, method)
    for route in routes:
        if route.is_socket:
            walk.connect(route)
    writes = [(route, method) for route, method in uses if method != "GET"]
    for route, method in sorted(writes, key=lambda use: use[1] == "DELETE" or use[0].path.endswith("/delete/")):
        walk.write(route, method)

    assert not walk.wrong, "\n".join(map(str, walk.wrong))


@pytest.mark.timeout(600)
@pytest.mark.slow
def test_django_admin_has_every_model_and_is_for_admins(full, walk):
    ours = [model for model in apps.get_models() if not model.__module__.startswith(("django.", "axes.", "knox."))]
    assert [model for model in ours if not (django_admin.site.is_registered(model) and model.objects.exists())] == []

    readable = ["/admin/", *admin_pages("changelist", "change")]
    others = [*admin_pages("add", "delete", "history"), "/admin/password_change/", "/admin/autocomplete/"]
    pages = [*readable, *others, f"/admin/core/user/{full.ids['user']}/password/", "/admin/core/", "/admin/jsi18n/"]
    for address in pages:
        for who in ("nobody", "member", "operator"):
            status = walk.request(who, "GET", address)
            walk.expect(status == 401, who, address, status)
        status = walk.request("admin", "GET", address)
        walk.expect(status == 200 or (status in (302, 403) and address not in readable), "admin", address, status)

    assert not walk.wrong, "\n".join(map(str, walk.wrong))
