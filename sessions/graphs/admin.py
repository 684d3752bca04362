from django.contrib import admin

from primer_site.core.admin import ConversationAdmin, DefinitionAdmin, ReadOnlyAdmin
from sessions.graphs.models import Graph, GraphVersion, NodeRun, Walk


@admin.register(Graph)
class GraphAdmin(DefinitionAdmin):
    list_display = ["id", "description", "version", "min_role", "managed_by"]
    list_filter = ["min_role", "managed_by"]
    search_fields = ["id", "description"]


@admin.register(GraphVersion)
class GraphVersionAdmin(ReadOnlyAdmin):
    list_display = ["graph_name", "number", "created_by", "created_at"]
    list_filter = ["created_at"]
    search_fields = ["graph_name", "created_by"]


@admin.register(Walk)
class WalkAdmin(ConversationAdmin):
    list_display = ["run", "version", "node_count", "open_count"]
    list_filter = ["run__status"]
    list_select_related = ["run", "version"]
    search_fields = ["=run__id", "version__graph_name"]


@admin.register(NodeRun)
class NodeRunAdmin(ConversationAdmin):
    list_display = ["walk", "position", "node", "status"]
    list_filter = ["status"]
    search_fields = ["=walk__run__id", "node"]
    ordering = ["-id"]
