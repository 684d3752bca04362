"""The calls that acted in any version of a chat: to show in the others, and to ask before one repeats them."""

import hashlib
from dataclasses import replace

from django.db.models import QuerySet

from agents.runs.calls.gating import AFTER_UNKNOWN, OUTCOME_NOT_KNOWN, UNKNOWN_TWIN
from agents.runs.models import InboxItem, Message, MessageRole, Run, ToolCall, Transcript
from agents.runs.state.tree import Tree, current_tree
from chats.forks.copying import CUT_OFF
from chats.models import MadeCall
from primer_site.core.db import fast_rows, locks
from toolsets.contract import Tool
from toolsets.gate.checks import Action, Finding, Verdict

REPEAT = "repeat"
AFTER_FORK = "The same call was already made in another version of this chat. Approving makes it happen again."


def start_keeping(tree: Tree) -> None:
    """At a chat's first fork. From then on `keep` hears of each call."""
    if tree.home.family:
        return
    tree.save()
    tree.home.family = tree.home.id
    made = ToolCall.objects.filter(run__home=tree.home.id, is_notable=True, started_at__isnull=False)
    calls = made.select_related("run").defer("result", "images", "run__output")
    MadeCall.objects.bulk_create((_made(tree, call.run, call) for call in calls), 200)


def keep(run: Run, call: ToolCall, item: InboxItem | None) -> None:
    if not (run.home.family and call.is_notable):
        return
    if call.started_at:
        fast_rows.upsert(_made(current_tree(), run, call), ["status", "arguments", "asked_arguments"])
    else:
        # It may have been started, and then found not to have been sent.
        MadeCall.objects.filter(id=call.id).delete()


def _made(tree: Tree, run: Run, call: ToolCall) -> MadeCall:
    top_call_id = tree.get(Run, run.lineage[1]).parent_call_id if run.parent_id else call.id
    copied = ("id", "tool", "arguments", "asked_arguments", "status", "started_at")
    fields = {name: getattr(call, name) for name in copied}
    place = {"owner_id": tree.home.owner_id, "family": tree.home.family, "chat_id": tree.home.id}
    return MadeCall(top_call_id=top_call_id, **fields, **place)


def made_elsewhere(home: Transcript) -> QuerySet[MadeCall]:
    """Those of which this version's messages say nothing, oldest first."""
    if not home.family:
        return MadeCall.objects.none()
    copied = Message.objects.filter(transcript=home.id, seq__lte=home.copied_seq, role=MessageRole.TOOL)
    told_of = copied.exclude(content=CUT_OFF).values("tool_call_id")
    others = MadeCall.objects.filter(family=home.family).exclude(chat_id=home.id)
    return others.exclude(top_call_id__in=told_of).order_by("started_at")


def ask_before_repeating(tree: Tree, tool: Tool, finding: Finding) -> Verdict:
    verdict, home = finding.verdict, tree.home
    if not (home.family and finding.marks.acts) or verdict.action == Action.BLOCK:
        return verdict

    # Each version has a lock of its own, so two could otherwise both find the call not yet made.
    locks.take(hashlib.sha256(home.family.encode()).digest()[:7])

    def twins_in(calls: QuerySet[MadeCall]) -> list[MadeCall]:
        return [
            each for each in calls.filter(tool=tool.id) if finding.arguments in (each.arguments, each.asked_arguments)
        ]

    if not (twins := twins_in(made_elsewhere(home))):
        return verdict
    # Once this version has made as many, each with a person's consent, it is repeating only its own calls.
    since = MadeCall.objects.filter(family=home.family, chat_id=home.id, started_at__gt=twins[-1].started_at)
    if len(twins_in(since)) >= len(twins):
        return verdict
    if any(twin.status in OUTCOME_NOT_KNOWN for twin in twins) and UNKNOWN_TWIN not in verdict.grounds:
        return verdict.also_asking_operator(UNKNOWN_TWIN, AFTER_UNKNOWN)
    if verdict.action != Action.ASK:
        verdict = Verdict(Action.ASK, timeout_seconds=verdict.timeout_seconds, owner_may_approve=True)
    return replace(verdict, reason=f"{AFTER_FORK} {verdict.reason}".strip(), grounds=verdict.grounds | {REPEAT})
