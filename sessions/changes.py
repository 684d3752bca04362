"""All that has changed in a session's workspace since it began. A worker compares, and the request waits for it."""

import asyncio
import json
import secrets
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from agents.workspaces.models import Workspace
from agents.workspaces.paths import FileError
from agents.workspaces.snapshots.comparing import Comparison, changes_since
from primer_site.core.errors import Conflict, Refusal
from primer_site.core.models import Job, User
from primer_site.core.outbound.git import GitError
from primer_site.core.paging import page_of
from primer_site.core.runtime import jobs
from primer_site.core.runtime.event_loop import db
from sessions.models import Baseline, Session
from sessions.own_changes import OthersWork, OwnChanges, sees_only_own

WAIT_SECONDS = 60
FILES_PER_PAGE = 20
# For an answer whose request went away.
KEPT_SECONDS = 5 * WAIT_SECONDS
TOO_OLD = "This session began before primer kept a copy of a workspace's files."
_threads = ThreadPoolExecutor(2, thread_name_prefix="changes")


class NotCompared(Refusal):
    status = 503
    code = "not_compared"


async def patch_of(session: Session, reader: User, without_ignored: bool = False) -> bytes:
    """Raises a Refusal, as `page_of_changes` does."""
    return await _from_a_worker(session, reader, {"without_ignored": without_ignored}) or b""


async def page_of_changes(session: Session, reader: User, page: str, search: str) -> dict[str, Any]:
    return json.loads(await _from_a_worker(session, reader, {"page": page[:10], "search": search}) or b"{}")


def is_partial(session: Session, reader: User) -> bool:
    """Whether this reader may be missing files that others have changed."""
    return sees_only_own(reader, session) and bool(OthersWork.beside(session))


async def _from_a_worker(session: Session, reader: User, asked: dict[str, Any]) -> bytes | None:
    """None if nothing can have changed yet."""
    if (workspace := await db(lambda: session.workspace)) is None:
        raise Conflict("The session's workspace has been deleted.", "workspace_deleted")
    if session.baseline == Baseline.MISSING:
        raise Conflict(f"Its changes are not known. {session.baseline_problem or TOO_OLD}", "no_baseline")
    if session.baseline == Baseline.PENDING or not await asyncio.to_thread(workspace.storage.exists):
        return None
    # The answer comes as a file, since admins can read a job's row and may not read the workspace.
    answer = _answers_of(workspace) / secrets.token_hex(16)
    snapshot = session.pk if session.baseline == Baseline.SNAPSHOT else None
    payload = {"workspace": workspace.storage_id, "snapshot": snapshot, "answer": answer.name, "asked": asked}
    payload["only_of"] = session.pk if await db(sees_only_own, reader, session) else None
    job = await jobs.finished_job((await db(jobs.start_job, JOB.name, payload)).id, WAIT_SECONDS)
    if job.status == Job.Status.SUCCEEDED:
        return await asyncio.to_thread(_collect, answer)
    refusal = NotCompared(job.error or f"No worker compared the files within {WAIT_SECONDS} s. Try again.")
    if job.result:
        refusal.status, refusal.code = job.result
    raise refusal


def _answers_of(workspace: Workspace) -> Path:
    return workspace.storage / "compared"


def _collect(answer: Path) -> bytes:
    try:
        return answer.read_bytes()
    except FileNotFoundError:
        raise NotCompared("The worker's answer was not found. Servers and workers must share one volume.") from None
    finally:
        answer.unlink(missing_ok=True)


async def _perform(payload: dict[str, Any]) -> None:
    if (workspace := await db(Workspace.objects.filter(**payload["workspace"]).first)) is None:
        raise jobs.JobError("The session's workspace has been deleted.", [409, "workspace_deleted"])
    try:
        own = await db(OwnChanges.of, session_id, workspace) if (session_id := payload["only_of"]) else None
        await asyncio.get_running_loop().run_in_executor(_threads, _compare, workspace, payload, own)
        if own and own.others != (await db(OwnChanges.of, session_id, workspace)).others:
            raise Conflict("Someone is changing the files. Try again.", "busy")
    except FileError:
        raise jobs.JobError("A command is moving the files about. Try again.", [409, "busy"]) from None
    except Refusal as refusal:
        raise jobs.JobError(refusal.detail, [refusal.status, refusal.code]) from None
    except GitError as error:
        raise jobs.JobError(str(error)) from None
    except OSError as error:
        raise jobs.JobError(f"The files could not be compared: {error.strerror}.") from None


def _compare(workspace: Workspace, payload: dict[str, Any], own: OwnChanges | None) -> None:
    asked = payload["asked"]
    with changes_since(workspace, payload["snapshot"]) as changes:
        if own:
            changes.paths = list(filter(own.holds, changes.paths))
        if "page" in asked:
            answer = json.dumps(_page(changes, **asked)).encode()
        else:
            left_out = changes.ignored if asked["without_ignored"] else ()
            answer = changes.patch([path for path in changes.paths if path not in left_out])
    (folder := _answers_of(workspace)).mkdir(exist_ok=True)
    for old in folder.iterdir():
        with suppress(FileNotFoundError):
            if old.stat().st_mtime < time.time() - KEPT_SECONDS:
                old.unlink()
    (folder / payload["answer"]).write_bytes(answer)


def _page(changes: Comparison, page: str, search: str) -> dict[str, Any]:
    paths = [path for path in changes.paths if search.casefold() in path.casefold()]
    shown = page_of(sorted(paths, key=changes.ignored.__contains__), page, FILES_PER_PAGE)
    rows = [changes.describe(path) for path in shown.rows]
    return {"count": len(changes.paths), "ignored": len(changes.ignored), "page": vars(shown) | {"rows": rows}}


JOB = jobs.JobKind("compare_workspace", _perform)
