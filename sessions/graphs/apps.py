from django.apps import AppConfig


class GraphsConfig(AppConfig):
    name = "sessions.graphs"

    def ready(self) -> None:
        from agents.models import Agent
        from agents.runs import turn
        from agents.runs.moves import RunKind, kinds
        from primer_site.core import worker
        from primer_site.core.definitions import users_of
        from sessions.graphs import moves, search, starting, tools, uses, walker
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
        users_of[Agent].append(uses.of_agent)
        users_of[McpToolset].append(uses.of_toolset)
        users_of[Graph].append(uses.of_graph)
        sources.append(search.entries)
        follow(Graph)
