"""Whether a run's user may still run what it runs. They may have left a group while it waited."""

from typing import Any

from agents.runs.models import Run
from agents.runs.state.moves import kinds
from agents.runs.state.tree import Tree
from primer_site.core import access
from primer_site.core.models import Role


def lost_access(tree: Tree, run: Run, own: Any = None) -> str:
    """Why the run may not go on, or "". `own` is its agent, where the caller has read that already."""
    user = tree.owner
    # The groups of an agent or a graph bind only members.
    if user.has_role(Role.OPERATOR):
        return ""
    for above in tree.lineage(run):
        row = own if own and above is run else kinds[above.kind].definition(above)
        if row and row.groups and not access.may(user, access.USE, row):
            return f"{user.username} is no longer in a group that may run {row.mention}."
    return ""
