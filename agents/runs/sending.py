from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from django.core.exceptions import ValidationError

from agents.limits import validate_output_schema
from agents.runs import limits
from agents.runs.engine.lifecycle import answering_agent, start_turn
from agents.runs.inbox import decisions
from agents.runs.models import InboxItem, ItemKind, ItemStatus, Message, MessageRole, Run
from agents.runs.prompt.attachments import Attached
from agents.runs.state import provenance
from agents.runs.state.tree import Tree, locked
from primer_site.core import access
from primer_site.core.errors import Conflict
from primer_site.core.models import User


@dataclass(frozen=True)
class Sent:
    message: Message
    run: Run


def send_message(
    transcript_id: str,
    sender: User,
    content: str,
    client_id: str = "",
    files: Sequence[Attached] = (),
    output_schema: Any = None,
) -> Sent:
    """Store a message and see that it is answered: by a new run, by the live one, or by the one after that."""
    if content.strip() or not files:
        limits.check_text("content", content)
    if output_schema is not None:
        try:
            validate_output_schema(output_schema)
        except ValidationError as error:
            raise ValidationError({"output_schema": error}) from None
    with locked(transcript_id) as tree:
        home = tree.home
        access.require(sender, access.USE, home)
        if earlier := sent_before(tree, client_id):
            return earlier
        run = tree.newest_run(home)
        if output_schema is not None and run and run.is_live:
            raise Conflict("A run is going, and only the message that starts one can give it an output schema.", "busy")
        if run and (question := _open_question(tree, run)):
            if files:
                raise Conflict("The agent waits for an answer in words. Send the files after it.", "question_open")
            decisions.answer(question, sender, content)
            return Sent(_append(tree, run, sender, content, client_id, tool_call_id=question.call_id), run)
        agent = answering_agent(home, sender if sender.pk == home.owner_id else home.owner)
        home.asked_seq, home.handoffs = home.last_seq + 1, 0
        if run is None or not run.is_live:
            run = start_turn(tree, home, agent, output_schema=output_schema)
            home.read_seq = home.asked_seq
        attached = [asdict(file) for file in files] or None
        home.add_requester(sender)
        provenance.note_users_words(tree, content)
        for file in files:
            provenance.note_untrusted_text(tree, home, file.text)
        return Sent(_append(tree, run, sender, content, client_id, attachments=attached), run)


def _append(tree: Tree, run: Run, sender: User, content: str, client_id: str, **fields: Any) -> Message:
    fields |= {"author": sender.username, "run_id": run.id, "client_id": client_id}
    return tree.append(tree.home, MessageRole.USER, content, **fields)


def sent_before(tree: Tree, client_id: str) -> Sent | None:
    if not client_id:
        return None
    # The index leaves out messages with no client id, and serves only a query that says so too.
    earlier = Message.objects.exclude(client_id="").filter(transcript_id=tree.home.id, client_id=client_id)
    return Sent(earlier[0], tree.get(Run, earlier[0].run_id)) if earlier else None


def _open_question(tree: Tree, root: Run) -> InboxItem | None:
    if not root.open_items:
        return None
    questions = tree.find(InboxItem, run__root_id=root.id, kind=ItemKind.QUESTION, status=ItemStatus.OPEN)
    return questions[0] if questions else None
