from importlib import import_module

from django.contrib import admin
from django.urls import include, path, re_path
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerSplitView

from primer_site.core.api.base import NoSuchRoute
from primer_site.core.server.health import healthz
from primer_site.core.server.sockets import NoSuchSocket

APPS = [
    "primer_site.core.groups",
    "agents.providers",
    # Before toolsets, whose approvals/ID/ would match the dry run's page.
    "agents",
    "toolsets",
    "toolsets.web",
    "toolsets.search",
    "agents.runs",
    "agents.budgets",
    "agents.replays",
    "agents.record",
    "agents.knowledge",
    "agents.skills",
    "agents.memory",
    "chats",
    "chats.bridges",
    "sessions.graphs",
    "agents.workspaces",
    "sessions.triggers",
    "sessions",
    "primer_site.harnesses",
    "primer_site.console",
]
APPS_WITH_SOCKETS = ["agents.runs.pages", "sessions", "chats"]

api_routes = [route for app in APPS for route in import_module(f"{app}.api").router.urls]
socket_routes = [
    *(route for app in APPS_WITH_SOCKETS for route in import_module(f"{app}.consumers").routes),
    re_path("", NoSuchSocket.as_asgi()),
]

handler400 = "primer_site.core.server.error_pages.bad_request"
handler500 = "primer_site.core.server.error_pages.server_error"
urlpatterns = [
    path("healthz", healthz),
    path("api/v1/schema/", SpectacularAPIView.as_view(), name="api-schema"),
    path("api/v1/docs/", SpectacularSwaggerSplitView.as_view(url_name="api-schema"), name="api-docs"),
    path("api/v1/", include((api_routes, "api"))),
    re_path(r"^api/", NoSuchRoute.as_view()),
    path("v1/", include("chats.completions.urls")),
    path("admin/", admin.site.urls),
    path("", include("primer_site.core.urls")),
    *(path("", include(f"{app}.urls")) for app in APPS),
]
