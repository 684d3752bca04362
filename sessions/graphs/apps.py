from django.apps import AppConfig


class GraphsConfig(AppConfig):
    name = "sessions.graphs"

    def ready(self) -> None:
        from agents.models import Agent
        from agents.runs.engine import turn
        from agents.runs.state.moves import RunKind, kinds
        from primer_site.core.definitions.base import users_of
        from primer_site.core.runtime import worker
        from sessions.graphs import dependents, moves, search, starting, tools, walker
        from sessions.graphs.models import Graph
        from toolsets import registry
        from toolsets.models import StoredToolset
        from toolsets.search.entries import Kind, Source, sources
        from toolsets.search.models import follow

        for kind in (starting.GRAPH, starting.MAP):
            kinds.add(
                RunKind(walker.next_move, walker.child_ended, walker.retried, definition=walker.graph_of), key=kind
            )
        kinds.add(RunKind(moves.tool_move, turn.child_ended, allowlist=moves.tool_allowlist), key=starting.TOOL)
        kinds.add(RunKind(moves.approval_move), key=starting.APPROVAL)
        registry.register(tools.workspace_ext)
        worker.sweeps.add(walker.fail_walks_at_rest)
        users_of.add(dependents.of_agent, key=Agent)
        users_of.add(dependents.of_toolset, key=StoredToolset)
        users_of.add(dependents.of_graph, key=Graph)
        sources.add(Source(Kind.GRAPH, Graph, search.entries))
        follow(Graph)
