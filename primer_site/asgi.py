import os

import django
from channels.routing import ProtocolTypeRouter

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "primer_site.settings")
django.setup(set_prefix=False)

from primer_site.core.http import Handler  # noqa: E402  (needs the apps loaded)

application = ProtocolTypeRouter({"http": Handler()})
