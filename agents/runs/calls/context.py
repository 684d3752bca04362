"""What a toolset is told of the run that lists or calls its tools."""

from collections.abc import Iterable, Mapping

from agents.runs.models import Run
from agents.runs.state.tree import Tree
from primer_site.core.models import User
from toolsets import catalog
from toolsets.contract import CallContext


def context_of(tree: Tree, run: Run, call_id: str = "", user: User | None = None) -> CallContext:
    user = user or tree.owner
    ids = call_id, run.id, run.transcript_id, run.agent_name, user.username, tree.home.workspace_id
    return CallContext(
        *ids,
        role=user.role,
        groups=tuple(user.group_ids),
        email=user.email,
        end_user=tree.home.end_user,
        is_steered_by_others=bool(tree.home.requesters),
        only_agents=tuple(user.limit.agents) if user.limit else None,
    )


def tools_of(tree: Tree, run: Run, ids: Iterable[str], pins: Mapping[str, str], call_id: str = "") -> catalog.Listing:
    """Those that the run's user gets. Whoever fired or steered the run must get them too."""
    tools = catalog.find_tools(ids, pins, context_of(tree, run, call_id))
    for person in tree.requesters:
        for tool_id in catalog.find_tools(tools, caller=context_of(tree, run, call_id, person)).withheld:
            del tools[tool_id]
            tools.withheld.add(tool_id)
    return tools
