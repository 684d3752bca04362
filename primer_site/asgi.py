import os
from typing import Any

import django
from channels.routing import ProtocolTypeRouter, URLRouter

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "primer_site.settings")
django.setup(set_prefix=False)

from primer_site.core.patches.django_asgi import Handler  # noqa: E402  (needs the apps loaded)
from primer_site.urls import socket_routes  # noqa: E402
from sessions.mcp import endpoint as mcp  # noqa: E402

pages_and_api = Handler()


async def http(scope: Any, receive: Any, send: Any) -> None:
    await (mcp.application if scope["path"] in mcp.PATHS else pages_and_api)(scope, receive, send)


application = ProtocolTypeRouter({"http": http, "websocket": URLRouter(socket_routes)})
