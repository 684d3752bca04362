"""Handing finished spans to the SDK. Their ids come from row ids, so a run is one trace across workers and restarts."""

import hashlib
import threading
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any

import requests
from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import SERVICE_NAME, OTELResourceDetector, Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, ConsoleSpanExporter
from opentelemetry.sdk.trace.id_generator import IdGenerator

from agents.tracing.switch import otlp_setting


@dataclass(frozen=True)
class Span:
    name: str
    # The ids of the root run, of what the span is about, and of what it lies under, which a root lacks.
    root: str
    subject: str
    parent: str | None
    started_at: datetime
    ended_at: datetime
    attributes: dict[str, Any]
    is_remote_call: bool = False
    error_type: str = ""
    error_detail: str = ""


class _Ids(IdGenerator, threading.local):
    span: Span

    def generate_trace_id(self) -> int:
        return _number(self.span.root, 16)

    def generate_span_id(self) -> int:
        return _number(self.span.subject, 8)


class Exporter:
    def __init__(self, name: str) -> None:
        self.ids = _Ids()
        resource = Resource.create({SERVICE_NAME: "primer"}).merge(OTELResourceDetector().detect())
        self.provider = TracerProvider(resource=resource, id_generator=self.ids)
        exporter = _otlp_exporter() if name == "otlp" else ConsoleSpanExporter()
        self.provider.add_span_processor(BatchSpanProcessor(exporter))
        self.tracer = self.provider.get_tracer("primer")

    def send(self, span: Span) -> None:
        self.ids.span = span
        attributes = {name: value for name, value in span.attributes.items() if value not in (None, "")}
        kind = trace.SpanKind.CLIENT if span.is_remote_call else trace.SpanKind.INTERNAL
        made = self.tracer.start_span(
            span.name, self._context(span), kind, attributes, start_time=_nanos(span.started_at)
        )
        if span.error_type:
            made.set_attribute("error.type", span.error_type)
            made.set_status(trace.StatusCode.ERROR, span.error_detail or None)
        made.end(_nanos(span.ended_at))

    def _context(self, span: Span) -> Context:
        if span.parent is None:
            return Context()
        trace_id = self.ids.generate_trace_id()
        # The root's span is made last, so ask now what the sampler will say of it.
        is_sampled = self.provider.sampler.should_sample(Context(), trace_id, span.name).decision.is_sampled()
        flags = trace.TraceFlags(trace.TraceFlags.SAMPLED if is_sampled else trace.TraceFlags.DEFAULT)
        parent = trace.SpanContext(trace_id, _number(span.parent, 8), is_remote=False, trace_flags=flags)
        return trace.set_span_in_context(trace.NonRecordingSpan(parent), Context())


def _otlp_exporter() -> OTLPSpanExporter:
    if not (authority := otlp_setting("CERTIFICATE")):
        return OTLPSpanExporter()
    # requests would let REQUESTS_CA_BUNDLE, which start-up sets, win over the collector's own authority.
    session = requests.Session()
    session.request = partial(session.request, verify=authority)  # type: ignore[method-assign]
    return OTLPSpanExporter(session=session)


def _number(row_id: str, size: int) -> int:
    return int.from_bytes(hashlib.sha256(row_id.encode()).digest()[:size])


def _nanos(moment: datetime) -> int:
    return round(moment.timestamp() * 10**6) * 1000
