"""Handing row ids to Celery. A lost or doubled task is harmless, since the row says what is left to do."""

import logging
from concurrent.futures import ThreadPoolExecutor

from celery import Task
from django.db import transaction

logger = logging.getLogger(__name__)

# A thread of its own, so that a broker that is away never holds up a request.
_sender = ThreadPoolExecutor(1, thread_name_prefix="enqueue")


def enqueue(task: Task, row_id: str) -> None:
    """Send the task once the present transaction has committed."""
    transaction.on_commit(lambda: _sender.submit(_send, task, row_id), robust=True)


def _send(task: Task, row_id: str) -> None:
    try:
        task.apply_async((row_id,))
    except Exception as error:
        logger.warning("The broker did not take %s, so a sweep will: %s", row_id, error)
