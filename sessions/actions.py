"""What a person or a trigger does with a session."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.utils import timezone

from agents.models import Agent
from agents.runs import sending
from agents.runs.engine.lifecycle import cancel_everything, set_paused, start_turn
from agents.runs.limits import check_text
from agents.runs.models import MessageRole, Run, Transcript
from agents.runs.state import provenance
from agents.runs.state.tree import Tree, locked
from agents.workspaces.access import REPOSITORY
from agents.workspaces.models import Repository, Workspace, create_workspace
from primer_site.core import access
from primer_site.core.errors import Conflict
from primer_site.core.formats.interpolation import as_text
from primer_site.core.ids import new_id
from primer_site.core.models import User
from sessions.graphs.models import Graph
from sessions.graphs.starting import start_graph
from sessions.models import SESSION, Baseline, Session
from sessions.status import follow_run

SYSTEM_FRAGMENT = (
    "You are running in a workspace session, and nobody may be watching. The workspace is a folder that outlives the "
    "session: any workspace tools that you have work on it, with paths relative to it. Carry the task through to its "
    "end. Your final answer is the session's output."
)


@dataclass(frozen=True)
class Fired:
    """How a trigger starts a session."""

    trigger: str
    by: User | None
    # Where the input holds some of a webhook's body or headers: the template, which is all that the team wrote.
    own_text: str | None = None
    editor_ids: Sequence[int] = ()


def start_session(
    owner: User,
    target: Agent | Graph,
    given: Any,
    workspace: Workspace | None = None,
    client_id: str = "",
    fired: Fired | None = None,
    output_schema: dict[str, Any] | None = None,
    repository: Repository | None = None,
    ref: str = "",
    end_user: str = "",
) -> Session:
    """A repeated `client_id` of the same owner gives the first session."""
    earlier = Session.objects.filter(owner=owner, client_id=client_id) if client_id else Session.objects.none()
    if session := earlier.first():
        return _if_theirs(session, owner)
    access.require(owner, access.USE, target)
    if problems := place_problems(workspace, repository, ref):
        raise ValidationError(problems)
    for place in filter(None, [workspace, repository]):
        access.require(owner, access.USE, place)
    if isinstance(target, Agent):
        check_text("input", as_text(given))
    try:
        with transaction.atomic():
            baseline = Baseline.PENDING if workspace or repository else Baseline.EMPTY
            shared = fired is not None
            workspace = workspace or create_workspace(
                owner, shared_with_operators=shared, repository=repository, ref=ref
            )
            session = Session(owner=owner, input=given, workspace=workspace, client_id=client_id, baseline=baseline)
            return _start(session, workspace, target, fired, output_schema, end_user)
    except IntegrityError:
        if session := earlier.first():
            return _if_theirs(session, owner)
        raise


def place_problems(workspace: object, repository: object, ref: str) -> dict[str, ValidationError]:
    """By field, for a session or a trigger."""
    if workspace and repository:
        return {"repository": ValidationError("Give a workspace or a repository, and not both.", "invalid")}
    return {"ref": ValidationError("A ref needs a repository.", "invalid")} if ref and not repository else {}


def _if_theirs(session: Session, owner: User) -> Session:
    if not access.may(owner, access.VIEW, session):
        raise Conflict("This client_id belongs to a session that this token did not start.", "client_id_taken")
    return session


def _start(
    session: Session,
    workspace: Workspace,
    target: Agent | Graph,
    fired: Fired | None,
    output_schema: dict[str, Any] | None,
    end_user: str,
) -> Session:
    owner, given = session.owner, session.input
    trigger, author = (fired.trigger, fired.by) if fired else ("", owner)
    transcript = Transcript.objects.create(
        id=new_id(SESSION, 20),
        kind=SESSION,
        **Transcript.owned_by(owner),
        shared=bool(trigger),
        agent=target if isinstance(target, Agent) else None,
        system_suffix=SYSTEM_FRAGMENT,
        pinned_at=timezone.now(),
        workspace_id=workspace.id,
        end_user=end_user,
        # Operators outside the repository's groups may not read what a trigger does with it.
        toolsets=[REPOSITORY + workspace.repository_id] if trigger and workspace.repository_id else [],
    )
    with locked(transcript.id) as tree:
        for person in [author or owner, *User.objects.filter(pk__in=fired.editor_ids if fired else ())]:
            tree.home.add_requester(person)
        if fired and fired.own_text is not None:
            provenance.note_team_text(tree, fired.own_text)
            provenance.note_untrusted_text(tree, tree.home, as_text(given))
        else:
            provenance.note_users_words(tree, as_text(given))
        if isinstance(target, Agent):
            name = author.username if author else ""
            tree.home.asked_seq = tree.append(tree.home, MessageRole.USER, as_text(given), author=name).seq
            run = start_turn(tree, tree.home, target, output_schema=output_schema)
        else:
            run = start_graph(tree, tree.home, target, given)
        tree.save()
        session.transcript, session.run, session.trigger = tree.home, run, trigger
        setattr(session, target.id_prefix, target.id)
        session.save(force_insert=True)
        return session


def send_message(
    session_id: str, sender: User, content: str, client_id: str = "", output_schema: Any = None
) -> sending.Sent:
    with locked(session_id) as tree:
        access.require(sender, access.USE, tree.home)
        if earlier := sending.sent_before(tree, client_id):
            return earlier
        if not _live_run(tree).agent_name:
            raise Conflict("A graph's session takes no messages.", "graph_session")
        return sending.send_message(session_id, sender, content, client_id, output_schema=output_schema)


def continue_session(
    session_id: str, sender: User, content: str, client_id: str = "", output_schema: Any = None
) -> sending.Sent:
    """Start a new turn in an agent's session that has ended, with agents and graphs as they are now."""
    with locked(session_id) as tree:
        access.require(sender, access.USE, tree.home)
        if earlier := sending.sent_before(tree, client_id):
            return earlier
        session = Session.objects.select_related("workspace").get(pk=session_id)
        if session.graph:
            raise Conflict("A graph's session cannot be continued. Start another in its workspace.", "graph_session")
        if tree.live_runs():
            raise Conflict("The session has not ended. Send it a message instead.", "session_live")
        if session.workspace is None:
            raise Conflict("The session's workspace has been deleted. Start another.", "workspace_deleted")
        access.require(tree.owner, access.USE, session.workspace)
        # It may have been cancelled during a pause.
        tree.home.paused, tree.home.pinned_at = False, timezone.now()
        return sending.send_message(session_id, sender, content, client_id, output_schema=output_schema)


def pause(session: Session, paused: bool = True) -> None:
    with locked(session.pk) as tree:
        run = _live_run(tree)
        if tree.home.paused == paused:
            raise Conflict(
                f"The session is {'already' if paused else 'not'} paused.", "paused" if paused else "not_paused"
            )
        set_paused(tree, paused)
        # A run that was waiting or parked reads the same as before, and so announces nothing.
        follow_run(run)


def cancel(session: Session) -> None:
    with locked(session.pk) as tree:
        _live_run(tree)
        cancel_everything(session.pk)


def live_sessions_in(workspace: Workspace) -> list[str]:
    return [f"the session {session}" for session in Session.objects.live().filter(workspace=workspace)]


def _live_run(tree: Tree) -> Run:
    run = tree.newest_run(tree.home)
    if run is None or not run.is_live:
        raise Conflict("The session has ended.", "session_ended")
    return run
