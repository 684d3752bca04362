"""A worker's Prometheus metrics. It stores them with its heartbeat, so any web process can serve them."""

from collections.abc import Iterable, Iterator

from prometheus_client import CollectorRegistry, Metric, disable_created_metrics, generate_latest
from prometheus_client.parser import text_string_to_metric_families

from primer_site.core.models import Worker

disable_created_metrics()
registry = CollectorRegistry()


def readings() -> str:
    return generate_latest(registry).decode()


def readings_of(workers: Iterable[Worker]) -> Iterator[Metric]:
    """Each sample is labelled with its worker, since a worker's counters end with it."""
    families: dict[str, Metric] = {}
    for worker in workers:
        for read in text_string_to_metric_families(worker.readings):
            family = families.setdefault(read.name, Metric(read.name, read.documentation, read.type))
            for sample in read.samples:
                family.add_sample(sample.name, sample.labels | {"worker": worker.id}, sample.value)
    yield from families.values()
