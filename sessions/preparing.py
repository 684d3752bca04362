"""What a worker does before a session's first move: clone its repository, and take a snapshot of its workspace."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from agents.runs.state.moves import Prepare
from agents.runs.state.tree import Tree
from agents.workspaces import cloning
from agents.workspaces.models import Workspace
from agents.workspaces.snapshots.store import Snapshots
from primer_site.core.db import fast_rows
from primer_site.core.errors import Conflict, Refusal
from primer_site.core.outbound.git import GitError
from primer_site.core.runtime import news
from primer_site.core.runtime.event_loop import db
from primer_site.core.text import storable
from sessions.models import Baseline, Session

# Threads of their own, so that reading a large workspace cannot hold up the file tools.
_threads = ThreadPoolExecutor(4, thread_name_prefix="snapshot")


def next_preparation(tree: Tree) -> Prepare | None:
    session = fast_rows.get(Session, tree.home.id)
    if session and session.baseline == Baseline.PENDING:
        return Prepare(partial(_prepare, session, tree.home.newest_run_id))
    return None


async def _prepare(session: Session, run_id: str) -> None:
    if (workspace := await db(Workspace.objects.filter(pk=session.workspace_id).first)) is None:
        return
    if workspace.status != Workspace.Status.READY:
        await _clone(workspace, session, run_id)
    snapshots, loop = Snapshots(workspace), asyncio.get_running_loop()
    # A session's row is older than its snapshot, so a name that is read first and has no row is not needed.
    names = await asyncio.to_thread(snapshots.names)
    unneeded = set(names) - await db(set, workspace.sessions.values_list("pk", flat=True))
    # The session goes on without a snapshot, and only its Changes are lost.
    outcome = {"baseline": Baseline.MISSING.value}
    try:
        await loop.run_in_executor(_threads, snapshots.take, session.pk, unneeded)
        outcome["baseline"] = Baseline.SNAPSHOT.value
    except Refusal as refusal:
        outcome["baseline_problem"] = storable(refusal.detail)
    except OSError as error:
        outcome["baseline_problem"] = f"A copy of the files could not be stored: {error.strerror}."
    await db(Session.objects.filter(pk=session.pk, baseline=Baseline.PENDING).update, **outcome)


async def _clone(workspace: Workspace, session: Session, run_id: str) -> None:
    progress = {"type": "progress", "run": run_id}
    news.post(session.pk, progress | {"detail": f"Cloning {workspace.repository_id}"})
    try:
        await cloning.clone(workspace.storage_id)
    except GitError as error:
        raise Conflict(f"The repository could not be cloned. {error}", "clone_failed") from None
    finally:
        news.post(session.pk, progress | {"detail": ""})
