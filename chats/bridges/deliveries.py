"""Sending deliveries: each at least once, and again with backoff until it is taken or a day has passed."""

import logging
from collections.abc import Awaitable, Callable
from concurrent.futures import wait
from datetime import timedelta
from typing import Any

import aiohttp
from celery import shared_task
from django.db.models import Exists, F, OuterRef, QuerySet
from django.utils import timezone

from chats.bridges import limits
from chats.bridges.email import smtp
from chats.bridges.failures import NotDelivered
from chats.bridges.models import Bridge, Delivery, DeliveryStatus, Kind, SlackEvent
from chats.bridges.slack import client
from chats.bridges.webhook import posting
from primer_site.core import audit
from primer_site.core.errors import Conflict
from primer_site.core.models import User
from primer_site.core.outbound.settings import proxy_passwords
from primer_site.core.runtime import worker
from primer_site.core.runtime.event_loop import db
from primer_site.core.runtime.task_queue import enqueue
from primer_site.core.secrecy.detection import Scrubber
from primer_site.core.text import storable

logger = logging.getLogger(__name__)

# Each returns a receipt, or raises NotDelivered.
SENDERS: dict[str, Callable[[Delivery], Awaitable[str]]] = {
    Kind.SLACK: client.send,
    Kind.EMAIL: smtp.send,
    Kind.WEBHOOK: posting.send,
}
PRUNE_SECONDS = 3_600


def queue(bridge: Bridge, event: str, payload: dict[str, Any], **fields: Any) -> Delivery:
    """Call it in the transaction that gives cause for the message, so that neither exists without the other."""
    delivery = Delivery.objects.create(bridge=bridge, event=event, payload=payload, **fields)
    enqueue(send_deliveries, bridge.id)
    return delivery


def retry(delivery: Delivery, actor: User) -> None:
    stalled = Delivery.objects.filter(id=delivery.id, status__in=[DeliveryStatus.FAILED, DeliveryStatus.RETRYING])
    if not stalled.update(status=DeliveryStatus.QUEUED, due_at=timezone.now(), ended_at=None):
        raise Conflict("Only a delivery that has failed, or waits for its next attempt, can be retried.", "not_failed")
    audit.record(actor, "retry", "delivery", delivery.reference)
    enqueue(send_deliveries, delivery.bridge_id)
    delivery.refresh_from_db()


@shared_task(name="send_deliveries")
def send_deliveries(bridge_id: str) -> None:
    wait([worker.take_on(_send_all_due(bridge_id))])


def sweep() -> None:
    """Takes up what has come due, and what has lost its task or its worker."""
    for bridge_id in _due().order_by().values_list("bridge", flat=True).distinct()[: worker.room()]:
        worker.take_on(_send_all_due(bridge_id))


def prune() -> None:
    for model in (Delivery, SlackEvent):
        model.objects.filter(created_at__lt=timezone.now() - limits.KEPT_FOR).delete()


def hold_unsent() -> None:
    error = "It was unsent in the backup that was restored, and may have been sent since."
    unsent = Delivery.objects.filter(due_at__isnull=False)
    unsent.update(status=DeliveryStatus.FAILED, due_at=None, ended_at=timezone.now(), error=error)


async def _send_all_due(bridge_id: str) -> None:
    while not worker.draining.is_set() and (delivery := await db(_claim, bridge_id)):
        try:
            receipt = await SENDERS[delivery.bridge.kind](delivery)
        except Exception as error:
            await db(_record_failure, delivery, _as_failure(error))
        else:
            await db(_end, delivery, DeliveryStatus.DELIVERED, receipt=receipt, error="", payload={})


def _due() -> QuerySet[Delivery]:
    unfinished = Delivery.objects.filter(due_at__isnull=False)
    earlier = unfinished.filter(bridge=OuterRef("bridge"), to=OuterRef("to"), id__lt=OuterRef("id"), in_order=True)
    return unfinished.filter(~Exists(earlier), due_at__lte=timezone.now(), bridge__enabled=True)


def _claim(bridge_id: str) -> Delivery | None:
    now = timezone.now()
    under_way = Delivery.objects.filter(bridge=bridge_id, status=DeliveryStatus.SENDING, due_at__gt=now)
    if under_way.count() >= limits.MAX_AT_ONCE:
        return None
    for row_id in _due().filter(bridge=bridge_id).order_by("id").values_list("id", flat=True)[: limits.MAX_AT_ONCE]:
        # It comes due again by itself if this worker dies.
        claim = {"status": DeliveryStatus.SENDING, "attempts": F("attempts") + 1, "due_at": now + limits.LOST_AFTER}
        if Delivery.objects.filter(id=row_id, due_at__lte=now).update(**claim):
            return Delivery.objects.select_related("bridge", "replaces").filter(id=row_id).first()
    return None


def _as_failure(error: Exception) -> NotDelivered:
    if isinstance(error, NotDelivered):
        return error
    if isinstance(error, TimeoutError):
        return NotDelivered(f"The server did not answer within {limits.SEND_SECONDS} s.")
    if isinstance(error, OSError | aiohttp.ClientError):
        return NotDelivered(f"The connection failed: {error}")
    logger.error("A delivery failed", exc_info=error)
    return NotDelivered("It failed unexpectedly. The worker's log has the cause.", final=True)


def _record_failure(delivery: Delivery, failure: NotDelivered) -> None:
    bridge = delivery.bridge
    scrub = Scrubber([bridge.token, bridge.secret, *bridge.address_keys, *proxy_passwords()])
    now, error = timezone.now(), storable(scrub(str(failure)))[:1_000]
    if failure.final or now - delivery.created_at > limits.TRIED_FOR:
        _end(delivery, DeliveryStatus.FAILED, error=error)
        return
    seconds = failure.retry_after or limits.FIRST_WAIT_SECONDS * 2 ** (delivery.attempts - 1)
    due_at = now + timedelta(seconds=min(seconds, limits.LONGEST_WAIT_SECONDS))
    _still_ours(delivery).update(status=DeliveryStatus.RETRYING, due_at=due_at, error=error)


def _end(delivery: Delivery, status: str, **fields: Any) -> None:
    _still_ours(delivery).update(status=status, due_at=None, ended_at=timezone.now(), **fields)


def _still_ours(delivery: Delivery) -> QuerySet[Delivery]:
    return Delivery.objects.filter(id=delivery.id, attempts=delivery.attempts, status=DeliveryStatus.SENDING)
