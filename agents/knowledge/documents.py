"""Putting documents into a collection, and taking them out."""

import hashlib
import unicodedata
from datetime import timedelta
from functools import partial
from typing import Any
from uuid import uuid4

from celery import signature
from django.core.exceptions import ValidationError
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import F
from django.utils import timezone

from agents.knowledge import limits
from agents.knowledge.models import Collection, Document, Edition, Passage
from primer_site.core import audit
from primer_site.core.documents.document import MAX_FILE_BYTES
from primer_site.core.errors import Conflict, Gone, TooLarge
from primer_site.core.files import disk_space
from primer_site.core.models import User
from primer_site.core.runtime.task_queue import enqueue

INDEX_TASK = "knowledge.index"
# Long enough for a search that found it to have stored its citation.
RETIRED_KEPT = timedelta(minutes=10)


def clean_path(path: str) -> str:
    # A Mac writes an accent as a character of its own.
    path = unicodedata.normalize("NFC", path)
    is_plain = not any(unicodedata.category(each) in ("Cc", "Cs", "Zl", "Zp") for each in path)
    if not is_plain or len(path) > limits.MAX_PATH_LENGTH or {"", ".", ".."} & set(path.split("/")):
        advice = f"Give a path such as policies/leave.pdf, of at most {limits.MAX_PATH_LENGTH} characters."
        raise ValidationError({"path": ValidationError(advice, "bad_path")})
    return path


def check_size(path: str, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise TooLarge(f"{path} is larger than {MAX_FILE_BYTES // 2**20} MB.")


def put_document(collection: Collection, path: str, data: bytes, actor: User | None, stamp: str = "") -> Document:
    """It is searched as it was until a worker has indexed the new bytes. The same bytes again change nothing."""
    path, digest = clean_path(path), hashlib.sha256(data).hexdigest()
    check_size(path, len(data))
    unchanged = collection.documents.filter(path=path, digest=digest).exclude(status=Document.Status.FAILED)
    if document := unchanged.first():
        unchanged.exclude(stamp=stamp).update(stamp=stamp)
        return document
    disk_space.require_room(len(data))
    stored_as = default_storage.save(f"documents/{uuid4().hex}", ContentFile(data))
    try:
        with transaction.atomic():
            fields = {"status": Document.Status.QUEUED, "problem": "", "size": len(data), "digest": digest}
            document = _set(collection, path, stamp=stamp, **fields)
            document.editions.filter(is_live=False, retired_at=None).update(retired_at=timezone.now())
            document.editions.create(stored_as=stored_as)
            if actor:
                audit.record(actor, "upload", collection.id_prefix, collection.id, {"document": [None, path]})
            enqueue(signature(INDEX_TASK), collection.id)
    except Exception:
        default_storage.delete(stored_as)
        raise
    return document


@transaction.atomic
def note_unusable(collection: Collection, path: str, problem: str) -> None:
    """For a file of the source that cannot even be fetched. The next sync tries again."""
    _set(collection, path, status=Document.Status.FAILED, problem=problem, digest="", stamp="unusable")


def _set(collection: Collection, path: str, **fields: Any) -> Document:
    lock_collection(collection.id)
    document = collection.documents.select_for_update().filter(path=path).first() or _new(collection, path)
    for name, value in (fields | {"worker": "", "attempt": document.attempt + 1, "updated_at": timezone.now()}).items():
        setattr(document, name, value)
    document.save()
    return document


def _new(collection: Collection, path: str) -> Document:
    # Ids only grow, so a count is needed only once there may be that many.
    may_be_full = Document.objects.filter(id__gte=limits.MAX_DOCUMENTS).exists()
    if may_be_full and collection.documents.count() >= limits.MAX_DOCUMENTS:
        raise Conflict(f"A collection holds at most {limits.MAX_DOCUMENTS:,} documents.", "too_many")
    return Document(collection=collection, path=path)


def lock_collection(collection_id: str) -> None:
    """Before any of its documents, which is the order in which deleting it takes them."""
    if not Collection.objects.select_for_update(no_key=True).filter(pk=collection_id).values_list("pk"):
        raise Gone(f"The collection {collection_id} has been deleted.")


def note_change(collection_id: str) -> None:
    Collection.objects.filter(pk=collection_id).update(revision=uuid4())


@transaction.atomic
def delete_document(document: Document, actor: User | None) -> None:
    lock_collection(document.collection_id)
    # An indexer's next write waits for this, and then finds the row gone.
    Document.objects.filter(pk=document.pk).update(attempt=F("attempt") + 1)
    Document.objects.filter(pk=document.pk).delete()
    note_change(document.collection_id)
    if actor:
        audit.record(actor, "remove", Collection.id_prefix, document.collection_id, {"document": [document.path, None]})


def remove_file(instance: Edition, **signal: Any) -> None:
    transaction.on_commit(partial(default_storage.delete, instance.stored_as), robust=True)


def drop_retired_editions() -> None:
    retired = Edition.objects.filter(retired_at__lt=timezone.now() - RETIRED_KEPT, citations=None)
    for edition_id in retired.values_list("id", flat=True)[:50]:
        Passage.objects.filter(edition=edition_id).delete()
        Edition.objects.filter(id=edition_id).delete()
