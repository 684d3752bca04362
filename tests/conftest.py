"""Tests that ask for `server` share one real server and worker inside this process, and start on an empty database."""

import gc
import os
import queue
import shutil
import threading
from contextlib import nullcontext

import pytest
from django.core.cache import cache
from django.db import IntegrityError, OperationalError, connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.test.utils import setup_databases
from hypothesis import HealthCheck, settings

from agents.runs.engine import lease
from primer_site import process
from primer_site.core.runtime import event_loop, worker
from tests.support.lab import Bank, Lab
from tests.support.mcp import HttpShop
from tests.support.model_server import ModelServer
from tests.support.office import Office
from tests.support.people import Person, http_client
from tests.support.registries import offer_toolset
from tests.support.team import Team
from tests.support.waiting import eventually

KEPT_TABLES = {"auth_permission", "core_worker", "django_content_type"}

# At its defaults, the collector often walks all of a large heap.
gc.set_threshold(50_000, 20, 100)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck)
settings.load_profile("seeded")


def pytest_xdist_auto_num_workers():
    """One more than the cores, since tests often wait. Redis has a database for each of 16."""
    return min(os.cpu_count() + 1, 12)


def pytest_ignore_collect(collection_path, config):
    """The default run leaves out the browser's tests, and so does not need Playwright to be installed."""
    if config.option.markexpr.startswith("not (browser") and collection_path.match("test_*.py"):
        return "playwright" in collection_path.read_text() or None
    return None


def pytest_collection_modifyitems(config, items):
    """A test without `server` reaches neither the database nor Redis, so other services could not change its result."""
    if os.environ.get("PRIMER_TEST_DATABASE_URL") and config.option.markexpr.startswith("not (browser"):
        config.hook.pytest_deselected(items=[item for item in items if "server" not in item.fixturenames])
        items[:] = [item for item in items if "server" in item.fixturenames]
    # The longest start first, so that no process is left alone with one at the end.
    items.sort(key=lambda item: item.path.name != "test_markup.py")


@pytest.fixture(scope="session")
def _server(django_db_modify_db_settings, django_db_blocker):
    django_db_blocker.unblock()
    connection.settings_dict["TEST"]["MIGRATE"] = False
    setup_databases(verbosity=0, interactive=False, serialized_aliases=())
    executor = MigrationExecutor(connection)
    for app, name in executor.loader.graph.nodes:
        executor.recorder.record_applied(app, name)
    ready = queue.Queue()
    threading.Thread(target=process.serve, args=("127.0.0.1", 0, ready.put, True), daemon=True).start()
    yield ready.get(timeout=60)
    event_loop.submit(process.stop_working()).result(timeout=60)


def empty_database():
    tables = set(connection.introspection.django_table_names(include_views=False)) - KEPT_TABLES
    with transaction.atomic(), connection.cursor() as cursor:
        deletes = [f"DELETE FROM {connection.ops.quote_name(table)}" for table in sorted(tables)]
        for statement in [";".join(deletes)] if connection.vendor == "postgresql" else deletes:
            cursor.execute(statement)


def emptied():
    for work in list(worker._in_hand):
        work.cancel()
    eventually(worker.idle)
    try:
        event_loop.submit(event_loop.db(empty_database)).result()
    except (IntegrityError, OperationalError):
        return False  # A queued run began meanwhile, and PostgreSQL let it write.
    return True


@pytest.fixture
def server(_server):
    """The server's address."""
    yield _server
    eventually(emptied)
    cache.clear()
    # Taken out, so that only this test fails.
    assert [lease.held.pop(run_id) for run_id in list(lease.held)] == [], "a run's lease outlived its task"


@pytest.fixture(autouse=True)
def no_database_without_server(request):
    """Otherwise such a test would pass only when an earlier one had started the server."""

    def refuse(*query):
        pytest.fail("This test uses the database, so it must ask for the `server` fixture.")

    with nullcontext() if "server" in request.fixturenames else connection.execute_wrapper(refuse):
        yield


@pytest.fixture(scope="session")
def _model_server():
    return ModelServer()


@pytest.fixture
def model_server(_model_server):
    _model_server.reset()
    return _model_server


@pytest.fixture(scope="session")
def _shop_server(tmp_path_factory):
    with HttpShop(tmp_path_factory.mktemp("shop")) as shop:
        yield shop


@pytest.fixture
def shop(_shop_server, admin):
    """A real MCP server with an empty ledger, registered as the toolset `shop`."""
    _shop_server.reset()
    return _shop_server.register(admin)


@pytest.fixture
def bank(monkeypatch):
    bank = Bank()
    offer_toolset(monkeypatch, bank.toolset)
    return bank


@pytest.fixture
def office(monkeypatch):
    office = Office()
    offer_toolset(monkeypatch, office.toolset)
    return office


@pytest.fixture
def lab(server, model_server, bank):
    yield Lab(model_server, bank)
    assert [fault for fault in model_server.refused if "context length" not in fault] == []


@pytest.fixture
def make_person(server):
    people = []

    def make(name, role="member"):
        people.append(Person(server, name, role))
        return people[-1]

    yield make
    for person in people:
        person.close()


@pytest.fixture
def admin(make_person):
    return make_person("admin", "admin")


@pytest.fixture
def operator(make_person):
    return make_person("operator", "operator")


@pytest.fixture
def member(make_person):
    return make_person("member", "member")


@pytest.fixture
def team(lab, admin, member, make_person):
    return Team(lab, admin, member, make_person)


@pytest.fixture
def nobody(server):
    with http_client(server) as client:
        yield client


@pytest.fixture(scope="session")
def browser_type_launch_args(browser_type_launch_args):
    chromium = os.environ.get("PRIMER_TEST_CHROMIUM") or shutil.which("chromium")
    assert chromium, "Install Chromium, or name it in PRIMER_TEST_CHROMIUM."
    return browser_type_launch_args | {"executable_path": chromium}


@pytest.fixture
def browser_context_args(browser_context_args, server):
    return browser_context_args | {"base_url": server}


@pytest.fixture
def page(page):
    """Fails the test on a script error, or on anything that the content security policy refused."""
    problems = []
    page.on("pageerror", lambda error: problems.append(str(error)))
    page.on("console", lambda said: "Content Security Policy" in said.text and problems.append(said.text))
    yield page
    assert problems == []
