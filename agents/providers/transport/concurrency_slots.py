"""Keeps to a provider's max_concurrency across all workers, with one row for each request in flight."""

import asyncio
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field

from django.db import IntegrityError, transaction

from agents.providers.endpoint import Endpoint
from agents.providers.models import Slot
from primer_site.core.ids import new_id
from primer_site.core.runtime import worker
from primer_site.core.runtime.event_loop import db, spawn, working_for

# A slot freed in this process is noticed at once. One freed in another is found by looking again.
LOOK_AGAIN_SECONDS = 0.1


@dataclass
class ProviderQueue:
    """This process's queue for one provider, fair between users. Only its head polls the database."""

    front: asyncio.Lock = field(default_factory=asyncio.Lock)
    of_user: defaultdict[int | None, asyncio.Lock] = field(default_factory=lambda: defaultdict(asyncio.Lock))
    freed: asyncio.Event = field(default_factory=asyncio.Event)
    length: int = 0


_queues: defaultdict[str, ProviderQueue] = defaultdict(ProviderQueue)
_live_claims: set[str] = set()


class Claim:
    """One request's claim to a slot. `release` must follow, whether or not a slot was taken."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.id = new_id("slot", 20)
        self.endpoint = endpoint
        self.queue = _queues[endpoint.provider_id]
        self.insert: asyncio.Future[bool] | None = None
        _live_claims.add(self.id)

    async def take_if_free(self) -> bool:
        if self.queue.length:
            return False
        async with self.queue.front:
            return await self._try()

    async def take(self) -> None:
        self.queue.length += 1
        try:
            async with self.queue.of_user[working_for.get()], self.queue.front:
                while not await self._try():
                    with suppress(TimeoutError):
                        async with asyncio.timeout(LOOK_AGAIN_SECONDS):
                            await self.queue.freed.wait()
        finally:
            self.queue.length -= 1

    def release(self) -> None:
        spawn(self._release())

    async def _try(self) -> bool:
        self.queue.freed.clear()
        # Shielded, so that a release after a cancel can wait for the row that may yet be written.
        self.insert = asyncio.ensure_future(db(self._insert))
        return await asyncio.shield(self.insert)

    async def _release(self) -> None:
        try:
            if self.insert and await self.insert:
                await db(Slot.objects.filter(id=self.id).delete)
                self.queue.freed.set()
        finally:
            _live_claims.discard(self.id)

    def _insert(self) -> bool:
        provider, limit = self.endpoint.provider_id, self.endpoint.max_concurrency or 0
        while len(taken := set(Slot.objects.filter(provider=provider).values_list("number", flat=True))) < limit:
            number = next(number for number in range(limit) if number not in taken)
            with suppress(IntegrityError), transaction.atomic():
                Slot.objects.create(id=self.id, provider=provider, number=number, worker=worker.id)
                return True
        return False


def free_abandoned_slots() -> None:
    """Free the slots of dead workers, and those that we could not release during a database outage."""
    if not _queues:
        return
    slots = list(Slot.objects.values_list("id", "worker"))
    if not slots or not worker.may_judge_others():
        return
    alive = set(worker.live_workers().values_list("id", flat=True))
    if lost := [id for id, owner in slots if (id not in _live_claims if owner == worker.id else owner not in alive)]:
        Slot.objects.filter(id__in=lost).delete()
