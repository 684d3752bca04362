import asyncio
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import partial

import pytest
from django.db import IntegrityError, OperationalError, connection, transaction

from primer_site.core import audit
from primer_site.core.db.sqlite3.base import _writers
from primer_site.core.models import ApiToken, AuditEntry
from primer_site.core.runtime import event_loop
from tests.support.waiting import eventually

pytestmark = [
    pytest.mark.usefixtures("server"),
    pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL has many writers at once."),
]


def write(name):
    audit.record(None, "create", "test", name)


@pytest.mark.parametrize("in_transaction", [True, False])
def test_a_writer_is_not_overtaken_by_one_that_never_rests(in_transaction):
    """SQLite alone has a waiting writer sleep, and gives the lock to whoever asks next."""
    done, has_begun = threading.Event(), threading.Event()

    def flood():
        with closing(connection):
            while not done.is_set():
                with transaction.atomic():
                    write("flood")
                    has_begun.set()
                    done.wait(0.02)

    with ThreadPoolExecutor(1) as thread:
        thread.submit(flood)
        try:
            has_begun.wait(10)
            for _ in range(5):
                before = AuditEntry.objects.count()
                (transaction.atomic(write) if in_transaction else write)("bystander")
                assert (
                    AuditEntry.objects.filter(id__lt=AuditEntry.objects.filter(object_id="bystander")[0].id).count()
                    <= before + 3
                )
        finally:
            done.set()


def test_a_failed_or_abandoned_write_gives_up_its_turn(member):
    def fail_in_each_way():
        with suppress(IntegrityError):
            type(member.user).objects.create(username="member")
        yield
        with suppress(ZeroDivisionError), transaction.atomic():
            write(str(1 / 0))
        yield
        with transaction.atomic():
            connection.close()
        yield

    for _ in fail_in_each_way():
        assert member.api.post("tokens/", json={"name": "mine"}).status_code == 201


def test_a_lock_held_by_another_process_is_still_an_error_that_passes(monkeypatch):
    monkeypatch.setitem(connection.settings_dict["OPTIONS"], "timeout", 0.05)
    connection.close()
    with closing(sqlite3.connect(connection.settings_dict["NAME"])) as other:
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(OperationalError, match="locked"):
            write("early")
    monkeypatch.undo()
    connection.close()
    write("late")
    assert AuditEntry.objects.get().object_id == "late"


def test_another_users_database_work_goes_ahead_of_a_backlog():
    order, may_go_on = [], threading.Event()

    async def queue_up():
        jobs = [event_loop.db_for(1, lambda: may_go_on.wait(0.1))]
        jobs += [event_loop.db_for(user, partial(order.append, user)) for user in (1, 1, 1, 1, 2)]
        await asyncio.gather(*jobs)

    event_loop.submit(queue_up()).result(15)
    assert order.index(2) < 2


def test_another_clients_request_goes_ahead_of_one_clients_many(member, operator):
    def waiting_views():
        return sum(len(queue) for group, queue in _writers.waiting.copy().items() if group not in thread_ids)

    clients, thread_ids = [member.api] * 5 + [operator.api], {thread.ident for thread in threading.enumerate()}
    # A token's first use is a write of its own.
    assert all(api.get("me/").is_success for api in clients)
    with ThreadPoolExecutor(6) as threads, transaction.atomic():
        for count, api in enumerate(clients, 1):
            threads.submit(api.post, "tokens/", json={"name": "new"})
            eventually(lambda count=count: waiting_views() == count)

    owners = ApiToken.objects.filter(name="new").order_by("created").values_list("user__username", flat=True)
    assert list(owners) == ["member", "operator", *["member"] * 4]
