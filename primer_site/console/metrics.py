"""`/metrics`, for Prometheus."""

from collections.abc import Iterator

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.utils.crypto import constant_time_compare
from django.views.decorators.http import require_safe
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from agents.runs.upkeep.backlog import present_load
from primer_site.core.accounts.tokens import bearer_of, find_token
from primer_site.core.api.errors import error_response
from primer_site.core.files import disk_space
from primer_site.core.models import Role
from primer_site.core.runtime.metrics import readings_of


class Install(Collector):
    def collect(self) -> Iterator[Metric]:
        load = present_load()
        runs = GaugeMetricFamily("primer_runs", "Stored runs.", labels=["status"])
        for status, count in load.runs.items():
            runs.add_metric([status], count)
        yield runs
        yield GaugeMetricFamily(
            "primer_queue_age_seconds", "The wait of the oldest queued run.", load.queue_age_seconds
        )
        yield GaugeMetricFamily("primer_open_inbox_items", "Items that wait for a person.", load.open_items)
        yield GaugeMetricFamily("primer_live_workers", "Workers with a recent heartbeat.", len(load.live_workers))
        yield GaugeMetricFamily("primer_storage_free_bytes", "Free on the data folder's disk.", disk_space.free_bytes())
        yield from readings_of(load.live_workers)


_registry = CollectorRegistry()
_registry.register(Install())


@require_safe
def metrics(request: HttpRequest) -> HttpResponse:
    bearer = bearer_of(request.headers.get("Authorization", ""))
    if not (settings.PRIMER_METRICS_TOKEN and constant_time_compare(bearer, settings.PRIMER_METRICS_TOKEN)):
        if (token := find_token(bearer)) is None:
            refusal = error_response(401, "not_authenticated", "Send PRIMER_METRICS_TOKEN or an admin's API token.")
            refusal["WWW-Authenticate"] = "Bearer"
            return refusal
        if not token.user.has_role(Role.ADMIN):
            return error_response(403, "permission_denied", "This needs the admin role.")
    return HttpResponse(generate_latest(_registry), CONTENT_TYPE_PLAIN_0_0_4)
