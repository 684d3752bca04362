"""The results in a conversation that not everyone could have got."""

from dataclasses import dataclass

from agents.knowledge.models import Citation, Collection
from agents.runs.models import Message, ToolCall, Transcript
from agents.workspaces.models import Repository, Workspace
from toolsets.access import toolsets_of
from toolsets.models import StoredToolset


@dataclass(frozen=True)
class Restricted:
    name: str
    # Who may use it. With none, it was reached with the owner's own account.
    groups: list[str]


def restricted_in(home: Transcript) -> list[Restricted]:
    # Messages keep the calls whose rows were pruned, and rows have those of subagents.
    asked = Message.objects.filter(transcript=home, tool_calls__isnull=False).values_list("tool_calls", flat=True)
    tools = {call["tool"] for calls in asked for call in calls or ()}
    made = ToolCall.objects.filter(run__home__in=_with_versions(home), started_at__isnull=False)
    tools.update(made.order_by().values_list("tool", flat=True).distinct())
    toolsets = StoredToolset.objects.filter(id__in=toolsets_of(tools)).order_by("id")
    collections = Collection.objects.filter(id__in=Citation.objects.filter(home=home).values("collection"))
    repositories = Repository.objects.filter(id__in=Workspace.objects.filter(id=home.workspace_id).values("repository"))
    return [
        *(Restricted(each.id, []) for each in toolsets if each.is_per_user),
        *(Restricted(each.id, each.groups) for each in toolsets if each.groups),
        *(Restricted(each.id, each.groups) for each in collections.order_by("id") if each.groups),
        *(Restricted(each.id, each.groups) for each in repositories if each.groups),
    ]


def _with_versions(home: Transcript) -> list[str]:
    """A fork holds the answers of subagents that ran in an earlier version."""
    if not home.copied_seq:
        return [home.id]
    earlier = Transcript.objects.filter(family__gt="", family=home.family, created_at__lte=home.created_at)
    return list(earlier.values_list("id", flat=True))
