"""Settings, the command, and the apps that stand below or above all the others."""

# Loaded with the package, so that shared tasks bind to our Celery app in every process.
from primer_site.celery import app as celery_app

__all__ = ["celery_app"]
