"""Keeping a collection in step with its folder or git repository."""

import asyncio
import mimetypes
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import connection, transaction
from django.utils import timezone

from agents.knowledge import documents
from agents.knowledge.models import Collection
from primer_site.core.errors import Conflict, Refusal, TooLarge
from primer_site.core.models import Job, User
from primer_site.core.outbound import git
from primer_site.core.runtime import jobs
from primer_site.core.runtime.event_loop import submit
from primer_site.core.text import storable

SYNC = "sync_collection"
REPORT_EVERY = 20
NO_DOCUMENTS = ("image/", "audio/", "video/", "font/")


class File(NamedTuple):
    path: str
    size: int
    stamp: str
    read: Callable[[], bytes]


@transaction.atomic
def start_sync(collection_id: str, actor: User | None) -> Job:
    """Gives the sync that is going, if one is."""
    documents.lock_collection(collection_id)
    collection = Collection.objects.get(pk=collection_id)
    if not collection.source:
        raise Conflict(f"The collection {collection_id} has no source.", "no_source")
    if job := Job.objects.filter(id=collection.sync_job_id, status__in=jobs.UNFINISHED).first():
        return job
    job = jobs.start_job(SYNC, collection_id, actor, f"Sync the collection {collection_id}")
    next_at = timezone.now() + timedelta(minutes=collection.sync_minutes) if collection.sync_minutes else None
    Collection.objects.filter(pk=collection_id).update(sync_job_id=job.id, next_sync_at=next_at)
    return job


def start_due_syncs() -> None:
    due = Collection.objects.filter(next_sync_at__lte=timezone.now())
    for collection_id in due.values_list("id", flat=True):
        with suppress(Refusal), transaction.atomic():
            if due.select_for_update(no_key=True).filter(pk=collection_id).values_list("pk"):
                start_sync(collection_id, None)


async def sync(collection_id: str) -> dict[str, int]:
    return await asyncio.to_thread(_sync_and_note, collection_id)


def _sync_and_note(collection_id: str) -> dict[str, int]:
    row = Collection.objects.filter(pk=collection_id)
    try:
        counts = _sync(collection) if (collection := row.exclude(source="").first()) else {}
        row.update(synced_at=timezone.now(), sync_problem="")
        return counts
    except (git.GitError, OSError, Refusal) as error:
        problem = f"{error.filename} cannot be read: {error.strerror}." if isinstance(error, OSError) else str(error)
        row.update(sync_problem=storable(problem))
        raise jobs.JobError(problem) from None
    finally:
        connection.close()


def _sync(collection: Collection) -> dict[str, int]:
    """Nothing is deleted unless the whole source could be listed."""
    stamps = dict(collection.documents.exclude(stamp="").values_list("path", "stamp"))
    with _files_of(collection) as listed:
        files = {path: file for file in listed if (path := _path_of(file))}
        changed = [file._replace(path=path) for path, file in files.items() if stamps.get(path) != file.stamp]
        for path in stamps.keys() - files.keys():
            for document in collection.documents.filter(path=path).exclude(stamp=""):
                documents.delete_document(document, None)
        for done, file in enumerate(changed):
            if done % REPORT_EVERY == 0:
                submit(jobs.report("Fetching the files that have changed", done, len(changed))).result()
            _fetch(collection, file)
    return {"changed": len(changed), "removed": len(stamps.keys() - files.keys()), "files": len(files)}


def _path_of(file: File) -> str:
    """Empty for one that is no document."""
    is_hidden = any(part.startswith((".", "~$")) for part in file.path.split("/"))
    with suppress(ValidationError):
        if not (is_hidden or (mimetypes.guess_type(file.path)[0] or "").startswith(NO_DOCUMENTS)):
            return documents.clean_path(storable(file.path))
    return ""


def _fetch(collection: Collection, file: File) -> None:
    try:
        documents.check_size(file.path, file.size)
        data = file.read()
    except (TooLarge, OSError) as error:
        problem = f"{file.path} cannot be read: {error.strerror}." if isinstance(error, OSError) else str(error)
        documents.note_unusable(collection, file.path, problem)
    else:
        documents.put_document(collection, file.path, data, None, file.stamp)


@contextmanager
def _files_of(collection: Collection) -> Iterator[Any]:
    source = collection.source
    if git.GIT_URL.match(source) or collection.ref or (Path(source) / "HEAD").is_file():
        with git.fetched(source, collection.ref) as (run, commit):
            plain = (each for each in git.files_in(run, commit) if stat.S_ISREG(each[1]))
            yield [File(path, size, blob, partial(run, "cat-file", "blob", blob)) for path, _, size, blob in plain]
    else:
        yield list(_in_folder(Path(source).resolve(), ""))


def _in_folder(folder: Path, prefix: str) -> Iterator[File]:
    """No link is followed, and primer's own data, which holds other people's files, is left out."""
    if folder == settings.PRIMER_DATA_DIR.resolve():
        return
    for path in sorted(folder.iterdir()):
        status = path.lstat()
        if stat.S_ISDIR(status.st_mode) and not path.name.startswith("."):
            yield from _in_folder(path, f"{prefix}{path.name}/")
        elif stat.S_ISREG(status.st_mode):
            stamp = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
            yield File(prefix + path.name, status.st_size, stamp, path.read_bytes)
