import os

import django
from channels.routing import ProtocolTypeRouter, URLRouter

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "primer_site.settings")
django.setup(set_prefix=False)

from primer_site.core.http import Handler  # noqa: E402  (needs the apps loaded)
from primer_site.urls import socket_routes  # noqa: E402

application = ProtocolTypeRouter({"http": Handler(), "websocket": URLRouter(socket_routes)})
