"""Whether to trace. While the answer is no, the SDK is not imported and no hook is set."""

import os

from django.core.exceptions import ImproperlyConfigured

from agents.runs.state import announcements, hooks

PROTOCOL = "http/protobuf"


def trace_if_asked() -> None:
    if not (exporter := chosen_exporter()):
        return
    from agents.tracing.exporting import Exporter
    from agents.tracing.spans import Tracing

    tracing = Tracing(Exporter(exporter), with_content=_is_true("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"))
    hooks.on_reply.add(tracing.model_answered)
    hooks.on_model_error.add(tracing.model_failed)
    announcements.on_call_status.add(tracing.call_changed)
    announcements.on_run_status.add(tracing.run_changed)


def chosen_exporter() -> str:
    """Empty for none."""
    implied = "otlp" if otlp_setting("ENDPOINT") else "none"
    name = os.environ.get("OTEL_TRACES_EXPORTER", "").strip().lower() or implied
    if name == "none" or _is_true("OTEL_SDK_DISABLED"):
        return ""
    if name not in ("otlp", "console"):
        raise ImproperlyConfigured(f"OTEL_TRACES_EXPORTER must be otlp, console or none, not {name}.")
    if name == "otlp" and otlp_setting("PROTOCOL") not in ("", PROTOCOL):
        raise ImproperlyConfigured(f"primer sends traces as {PROTOCOL}. Set OTEL_EXPORTER_OTLP_PROTOCOL to that.")
    return name


def otlp_setting(name: str) -> str:
    return os.environ.get(f"OTEL_EXPORTER_OTLP_TRACES_{name}") or os.environ.get(f"OTEL_EXPORTER_OTLP_{name}", "")


def _is_true(name: str) -> bool:
    return os.environ.get(name, "").strip().lower() == "true"
