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
        from toolsets.models import McpToolset
        from toolsets.search.entries import sources
        from toolsets.search.models import follow

        kinds[starting.GRAPH] = kinds[starting.MAP] = RunKind(walker.next_move, walker.child_ended, walker.retried)
        kinds[starting.TOOL] = RunKind(moves.tool_move, turn.child_ended, allowlist=moves.tool_allowlist)
        kinds[starting.APPROVAL] = RunKind(moves.approval_move)
        registry.register(tools.workspace_ext)
        worker.sweeps.append(walker.fail_walks_at_rest)
        users_of[Agent].append(dependents.of_agent)
        users_of[McpToolset].append(dependents.of_toolset)
        users_of[Graph].append(dependents.of_graph)
        sources.append(search.entries)
        follow(Graph)
