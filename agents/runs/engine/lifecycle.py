"""Starting, ending, cancelling, retrying and pausing runs."""

import logging
from collections.abc import Iterable
from typing import Any

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.utils import timezone

from agents.models import Agent
from agents.runs.calls.results import HANDED_OFF, abandon_calls
from agents.runs.models import LIVE, InboxItem, ItemStatus, Message, MessageRole, Run, RunStatus, Transcript
from agents.runs.state import provenance, wakeups
from agents.runs.state.inbox_items import close_item
from agents.runs.state.moves import COMPACTION, TURN, kinds
from agents.runs.state.tree import Tree, locked
from primer_site.core import access, audit
from primer_site.core.db import fast_rows
from primer_site.core.errors import Conflict
from primer_site.core.ids import new_id
from primer_site.core.models import ROLES, User
from primer_site.core.runtime import news
from toolsets.access import PERSONAL, personal_toolsets, toolsets_of

logger = logging.getLogger(__name__)

STOPPED = "Stopped."
KEPT_AFTER_DELETING = "The call record, the decisions in this log, and usage."


def start_run(tree: Tree, kind: str, transcript: Transcript, parent: Run | None = None, **fields: Any) -> Run:
    """Queue a run. It is responsible for every message that the transcript holds so far."""
    run_id = new_id("run", 20)
    inherited = {"parent_id": parent.id, "depth": parent.depth, "chain": parent.chain} if parent else {}
    run = Run(
        id=run_id,
        kind=kind,
        transcript_id=transcript.id,
        home=tree.home,
        user_id=tree.home.owner_id,
        root_id=parent.root_id if parent else run_id,
        path=f"{parent.path if parent else ''}{run_id}/",
        **{"start_seq": transcript.read_seq} | inherited | fields,
    )
    if parent:
        provenance.pass_on(tree.transcript_of(parent), transcript)
    if kind == COMPACTION:
        transcript.compaction_id = run_id
    else:
        transcript.newest_run_id, transcript.read_seq = run_id, transcript.last_seq
    wakeups.queue(tree.add(run))
    return run


def start_turn(
    tree: Tree, transcript: Transcript, agent: Agent, parent: Run | None = None, kind: str = TURN, **fields: Any
) -> Run:
    pinned_at = tree.home.pinned_at
    version = agent.version_at(pinned_at) if pinned_at else None
    version_id = version.pk if version else agent.current_id
    chain = [*(parent.chain if parent else ()), agent.id]
    narrow_readers(tree, transcript, agent.min_role, (version or agent).reach)
    return start_run(tree, kind, transcript, parent, version_id=version_id, agent_name=agent.id, chain=chain, **fields)


def narrow_readers(tree: Tree, starting: Transcript, role: str, tool_ids: Iterable[str]) -> None:
    """An agent or graph with this role and these tools is starting. Whoever could not run it may not read it."""
    home = tree.home
    if not home.shared:
        return
    toolsets = toolsets_of(tool_ids).union(home.toolsets)
    if toolsets and not toolsets.isdisjoint(personal_toolsets()):
        toolsets.add(PERSONAL)
    needs = max(role, home.min_role, key=ROLES.index), sorted(toolsets)
    if needs != (home.min_role, home.toolsets):
        for transcript in (home, starting, *tree.find(Transcript, runs__home_id=home.id)):
            transcript.min_role, transcript.toolsets = needs


def side_transcript(tree: Tree, kind: str, agent: Agent | None = None) -> Transcript:
    """A transcript for a child run. It is seen by whoever sees the home."""
    home = tree.home
    ids = {"id": new_id(kind, 20), "owner_id": home.owner_id, "agent_id": agent.id if agent else None}
    inherited = ("shared", "min_role", "toolsets", "token_id", "reader_users", "reader_groups")
    readers = {name: getattr(home, name) for name in inherited}
    return tree.add(Transcript(kind=kind, **readers, **ids))


def answering_agent(transcript: Transcript, user: User) -> Agent:
    """Raises Conflict or PermissionDenied when the user cannot have the transcript's agent answer."""
    agent = fast_rows.get(Agent, transcript.agent_id) if transcript.agent_id else None
    if agent is None:
        raise Conflict("The agent has been deleted. Switch a chat to another, or start a new session.", "agent_deleted")
    access.require(transcript.acting_as(user), access.USE, agent)
    return agent


def complete(tree: Tree, run: Run, output: Any, stop_reason: str = "stop") -> None:
    run.output, run.stop_reason = output, stop_reason
    _end(tree, run, RunStatus.COMPLETED)


def fail(tree: Tree, run: Run, code: str, detail: str) -> None:
    run.error_code, run.error_detail, run.stop_reason = code, detail, "error"
    _end(tree, run, RunStatus.FAILED)


def cancel(tree: Tree, run: Run, notice: str = "") -> None:
    """No new turn starts afterwards. A message that was still unread is answered with the user's next one."""
    if not run.parent_id and run.kind != COMPACTION:
        tree.home.read_seq = tree.home.last_seq
    _end(tree, run, RunStatus.CANCELLED)
    if notice or run.kind == TURN:
        tree.append(tree.transcript_of(run), MessageRole.NOTICE, notice or STOPPED, run_id=run.id)


def _end(tree: Tree, run: Run, status: RunStatus) -> None:
    _close(tree, run, status)
    if run.parent_id:
        parent = tree.get(Run, run.parent_id)
        provenance.pass_on(tree.transcript_of(run), tree.transcript_of(parent))
        if parent.is_live:
            kinds[parent.kind].child_ended(tree, parent, run)
        return
    if run.id == tree.home.compaction_id:
        tree.home.compaction_id = ""
        for behind in tree.live_runs():
            wakeups.wake(behind)
    if tree.home.has_unread and not tree.live_runs():
        _answer_unread(tree, run.output_schema if run.stop_reason == HANDED_OFF else None)
        if tree.home.restored_run_id == run.id:
            # The install that was backed up may have answered that message too.
            tree.home.restored_run_id = tree.home.newest_run_id


def _close(tree: Tree, run: Run, status: RunStatus) -> None:
    # A turn has children only through its calls.
    if run.undelivered_calls or run.kind != TURN:
        for child in tree.find(Run, parent_id=run.id, status__in=LIVE):
            _close(tree, child, RunStatus.CANCELLED)
    if run.open_items:
        for item in tree.find(InboxItem, run_id=run.id, status=ItemStatus.OPEN):
            close_item(tree, item, ItemStatus.CANCELLED)
    abandon_calls(tree, run, status)
    if status != RunStatus.COMPLETED:
        wakeups.revoke(run)
    if status == RunStatus.CANCELLED:
        run.stop_reason = "cancelled"
    run.status, run.worker, run.wake_at, run.ended_at = status, "", None, timezone.now()
    level = logging.WARNING if status == RunStatus.FAILED else logging.INFO
    logger.log(level, "The run ended as %s (%s)", status, run.error_code or run.stop_reason, extra={"run": run.id})


def _answer_unread(tree: Tree, output_schema: dict[str, Any] | None) -> None:
    home = tree.home
    try:
        start_turn(tree, home, answering_agent(home, tree.owner), output_schema=output_schema)
    except (Conflict, PermissionDenied) as refusal:
        home.read_seq = home.last_seq
        tree.append(home, MessageRole.NOTICE, f"The last message was not answered. {refusal}", is_error=True)


def cancel_run(run: Run, partial_text: str = "", partial_saw_seq: int = 0) -> Run:
    """End the run and all below it. `partial_text` is what the person had seen of the answer being written."""
    with locked(run.home_id) as tree:
        run = tree.get(Run, run.id)
        if not run.is_live:
            raise Conflict(f"The run has already ended: it is {run.status}.", "run_ended")
        transcript = tree.transcript_of(run)
        answered = Message.objects.filter(transcript=transcript, seq__gt=partial_saw_seq, role=MessageRole.ASSISTANT)
        if partial_text.strip() and not answered.exists():
            fields = {"agent": run.agent_name, "run_id": run.id, "saw_seq": partial_saw_seq}
            tree.append(transcript, MessageRole.ASSISTANT, partial_text, **fields)
        cancel(tree, run)
    return run


def cancel_everything(home_id: str) -> None:
    with locked(home_id) as tree:
        for run in reversed(tree.live_runs()):
            cancel(tree, run)


@transaction.atomic
def delete_conversation(home_id: str, actor: User | None = None) -> None:
    """Stop it, and delete its transcript with those of all its runs. The call record and the audit log stay."""
    cancel_everything(home_id)
    if actor:
        kind, owner = Transcript.objects.values_list("kind", "owner__username").get(id=home_id)
        audit.record(actor, "delete", kind, home_id, {"owner": [owner, None], "kept": [None, KEPT_AFTER_DELETING]})
    Transcript.objects.filter(
        id__in={home_id, *Run.objects.filter(home=home_id).values_list("transcript", flat=True)}
    ).delete()
    news.publish(home_id, news.MISSED)


def retry_run(run: Run) -> Run:
    with locked(run.home_id) as tree:
        run = tree.get(Run, run.id)
        if run.status != RunStatus.FAILED:
            raise Conflict(f"Only a failed run can be retried, and this one is {run.status_shown}.", "not_failed")
        if run.parent_id:
            raise Conflict(f"Its parent has already been told that it failed. Retry {run.root_id}.", "has_parent")
        if run.kind == COMPACTION:
            _require_no_live_run(tree)
            tree.home.compaction_id = run.id
        elif tree.home.newest_run_id != run.id:
            raise Conflict("The conversation has moved on since this run failed.", "superseded")
        if run.version and not tree.home.pinned_at:
            # What was wrong may have been the agent, or its settings.
            _move_to(run, answering_agent(tree.home, tree.owner))
        elif run.version and run.version.agent:
            access.require(tree.owner, access.USE, run.version.agent)
        reopen(tree, run)
    return run


def _move_to(run: Run, agent: Agent) -> None:
    if run.version_id != agent.current_id:
        run.steps.filter(version=None).update(version=run.version_id)
        run.version, run.agent_name, run.chain = agent.current, agent.id, [agent.id]


def reopen(tree: Tree, run: Run) -> None:
    """Queue an ended run again, to go on from its stored rows."""
    run.error_code = run.error_detail = run.stop_reason = ""
    run.ended_at, run.losses, run.seconds_kept_waiting = None, 0, 0
    wakeups.queue(run)
    kinds[run.kind].retried(tree, run)


def set_paused(tree: Tree, paused: bool) -> None:
    """Pausing starts nothing new. An answer or a call that is under way finishes, and is stored."""
    live = tree.find(Run, home_id=tree.home.id, status__in=LIVE)
    tree.home.paused = paused
    if not paused:
        for run in live:
            wakeups.wake(run)


def compact_now(transcript_id: str) -> Run:
    with locked(transcript_id) as tree:
        _require_no_live_run(tree)
        newest = tree.newest_run(tree.home)
        # The request of a turn that failed stays whole, since it may be retried.
        kept = {"start_seq": newest.start_seq} if newest and newest.status == RunStatus.FAILED else {}
        return start_turn(tree, tree.home, answering_agent(tree.home, tree.owner), None, COMPACTION, **kept)


def _require_no_live_run(tree: Tree) -> None:
    if tree.live_runs():
        raise Conflict("A run is going. Wait for it to end, or stop it.", "busy")
