"""Filling a new workspace from its repository.

The clone is made beside the workspace's folder, where no command can reach it, and is then moved into place. From then
on its .git is the agent's, and primer never runs git on it.
"""

import asyncio
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from pathlib import Path

from django.db.models import QuerySet
from filelock import FileLock, Timeout

from agents.workspaces import quotas
from agents.workspaces.models import Repository, Workspace, erase_folder
from primer_site.core.accounts.quotas import OverQuota
from primer_site.core.errors import Refusal
from primer_site.core.outbound import git
from primer_site.core.runtime import jobs
from primer_site.core.runtime.event_loop import db, spawn
from primer_site.core.text import storable

CLONE_SECONDS = 600
COMMITS_KEPT = 50
BRANCH = "work"
LOCK_POLL_SECONDS = 0.1
# Threads of their own, so that a slow server cannot hold up the file tools.
_threads = ThreadPoolExecutor(8, thread_name_prefix="clone")


async def clone(storage_id: dict[str, str]) -> None:
    """Returns once the workspace has its files, whoever cloned them. Raises GitError."""
    # A thread cannot be stopped, so the lock is held and the outcome stored even if nobody waits any more.
    if error := await asyncio.shield(spawn(_clone_once(Workspace.objects.filter(**storage_id)))):
        raise error


async def _clone_once(row: QuerySet[Workspace]) -> git.GitError | None:
    deleted = git.GitError("The workspace has been deleted.", "source")
    if (seen := await db(row.first)) is None:
        return deleted
    error = None
    try:
        async with _one_cloner(seen):
            unready = row.exclude(status=Workspace.Status.READY).select_related("repository", "owner")
            if workspace := await db(unready.first):
                await _fill(workspace, row)
    except git.GitError as failure:
        error = git.GitError(storable(str(failure)), failure.field)
    except Refusal as refusal:
        error = git.GitError(refusal.detail, "source")
    except OSError as failure:
        error = git.GitError(f"Its files could not be stored: {failure.strerror}.", "source")
    if not await db(row.exists):
        await asyncio.to_thread(erase_folder, seen.storage)
        return deleted
    if error:
        await db(_note_failure, row, str(error))
    return error


def _note_failure(row: QuerySet[Workspace], problem: str) -> None:
    row.exclude(status=Workspace.Status.READY).update(status=Workspace.Status.FAILED, problem=problem)


@asynccontextmanager
async def _one_cloner(workspace: Workspace) -> AsyncIterator[None]:
    lock = FileLock(workspace.storage / "clone.lock", thread_local=False)
    while not lock.is_locked:
        try:
            await asyncio.to_thread(lock.acquire, blocking=False)
        except Timeout:
            await asyncio.sleep(LOCK_POLL_SECONDS)
    try:
        yield
    finally:
        lock.release()


async def _fill(workspace: Workspace, row: QuerySet[Workspace]) -> None:
    if workspace.repository is None:
        raise git.GitError("The repository has been deleted.", "source")
    await db(row.update, status=Workspace.Status.CLONING, problem="")
    room = await db(quotas.room_left_with_disk, workspace)
    loop = asyncio.get_running_loop()
    commit, size = await loop.run_in_executor(_threads, _replace_files, workspace, workspace.repository, room)
    await db(row.update, status=Workspace.Status.READY, commit_hash=commit, used_bytes=size)


def _replace_files(workspace: Workspace, repository: Repository, room: tuple[int, str]) -> tuple[str, int]:
    draft = workspace.storage / "clone"
    erase_folder(draft)
    draft.mkdir()
    try:
        commit = _check_out(draft, repository, workspace.ref, room)
        _require_room(size := quotas.size_of(draft), room)
        # Nothing can be written before the clone, so all that is there comes from a try that was cut short.
        if any((folder := workspace.folder()).iterdir()):
            erase_folder(folder)
        draft.rename(folder)
    finally:
        erase_folder(draft)
    return commit, size


def _check_out(folder: Path, repository: Repository, ref: str, room: tuple[int, str]) -> str:
    run = git.new_repository(folder / ".git", folder, CLONE_SECONDS)
    commit = git.fetch_into(folder / ".git", repository.url, ref, repository.token, COMMITS_KEPT, CLONE_SECONDS)
    # A small download can unpack to any size.
    _require_room(sum(quotas.cost_of_size(size) for _, _, size, _ in git.files_in(run, commit)), room)
    # So that the agent can commit, and its log does not name the worker's account.
    with (folder / ".git" / "config").open("a") as config:
        config.write("[user]\n\tname = primer\n\temail = primer@workspace.invalid\n")
    run("checkout", "--quiet", "-B", BRANCH, commit)
    return commit


def _require_room(size: int, room: tuple[int, str]) -> None:
    if size > room[0]:
        raise OverQuota(
            f"Its files would pass {room[1]}. The clones of earlier sessions count too, also a trigger's. "
            "Delete some under Workspaces, or ask an admin to raise the quota."
        )


async def _perform(storage_id: dict[str, str]) -> None:
    try:
        await jobs.report("Cloning", can_cancel=False)
        await clone(storage_id)
    except git.GitError as error:
        raise jobs.JobError(str(error), {"field": error.field}) from None


JOB = jobs.JobKind(
    Workspace.CLONE_JOB,
    _perform,
    on_cancel=lambda storage_id: _note_failure(Workspace.objects.filter(**storage_id), "It was cancelled."),
)
