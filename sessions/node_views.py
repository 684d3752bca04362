"""What a click on a node of a session's drawing shows."""

from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from primer_site.core.paging import page_of
from sessions.graphs.models import NodeRun
from sessions.views import SessionPage

STARTS_SHOWN = 20
ITEMS_PER_PAGE = 20


class NodePanel(SessionPage):
    """The latest start of the drawn graph's node, or with `start` any start of a node or a map's item."""

    def get(self, request: HttpRequest, pk: str, node: str = "", start: int = 0) -> HttpResponse:
        node_runs = NodeRun.objects.filter(walk__run__home=self.session.pk)
        full = node_runs.select_related("run__transcript", "run__version", "walk__run")
        if start:
            node_run: NodeRun | None = get_object_or_404(full, pk=start)
        elif self.walk:
            node_run = full.filter(walk=self.walk, node=node).last()
        else:
            raise Http404
        context: dict[str, Any] = {"session": self.session, "name": node_run or node, "node_run": node_run}
        if not node_run and self.walk and self.walk.node_without_input == node:
            context["lacks_input"] = self.walk.run.error_detail
        if node_run:
            same_node = node_runs.filter(walk=node_run.walk_id, node=node_run.node).exclude(node="")
            items = node_runs.filter(walk=node_run.run_id, node="").select_related("run").defer("output", "run__output")
            context |= {
                "starts": list(same_node.order_by("-position").values_list("id", flat=True)[:STARTS_SHOWN]),
                "map_start": None
                if node_run.node
                else node_runs.filter(run=node_run.walk_id).only("node", "position").first(),
                "items": page_of(items, request.GET.get("page", ""), ITEMS_PER_PAGE),
            }
        return render(request, "sessions/node.html", context)
