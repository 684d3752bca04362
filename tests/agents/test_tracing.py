import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from django.core.exceptions import ImproperlyConfigured
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from agents.runs.state import announcements, hooks
from agents.tracing.switch import chosen_exporter, trace_if_asked
from tests.support.lab import decide, ok, open_items, settled
from tests.support.listeners import Listener
from tests.support.model_server import Reply, call
from tests.support.network import Authority, Gateway
from tests.support.registries import restore_afterwards
from tests.support.waiting import eventually

HOOKS = [hooks.on_reply, hooks.on_model_error, announcements.on_call_status, announcements.on_run_status]


class Collector(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.bodies.append(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass


def tracer_provider():
    *_, added_last = announcements.on_call_status
    return added_last.__self__.exporter.provider


@pytest.fixture
def traced(monkeypatch):
    """Switches tracing on, and gives a function that flushes and lists what reached a collector."""
    collector = HTTPServer(("127.0.0.1", 0), Collector)
    collector.bodies = []
    threading.Thread(target=collector.serve_forever, args=(0.01,), daemon=True).start()
    restore_afterwards(monkeypatch, *HOOKS)

    def spans():
        tracer_provider().force_flush()
        requests = map(ExportTraceServiceRequest.FromString, collector.bodies)
        return [span for each in requests for span in each.resource_spans[0].scope_spans[0].spans]

    def switch_on(**settings):
        endpoint = {"OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{collector.server_port}", "NO_PROXY": "127.0.0.1"}
        for name, value in (endpoint | settings).items():
            monkeypatch.setenv(name, value)
        trace_if_asked()
        return spans

    yield switch_on
    tracer_provider().shutdown()
    collector.shutdown()
    collector.server_close()


def attributes(span):
    return {each.key: getattr(each.value, each.value.WhichOneof("value")) for each in span.attributes}


def test_a_tree_of_runs_is_one_trace_across_a_wait_for_a_person_and_holds_no_content(lab, operator, traced):
    spans = traced()
    lab.agent("clerk", system_prompt=["SECRET prompt"])
    lab.policy()
    delegate = Reply(**call("system__invoke_agent", agent_id="clerk", prompt="SECRET task"))
    lab.model.will(delegate, Reply(**call("bank__pay", amount=1, to="SECRET")), "SECRET", Reply("SECRET", status=400))
    run = lab.chat(operator, "boss", tools=["system__invoke_agent"]).say("SECRET request")
    ok(decide(operator, *open_items(operator, run["id"])))
    assert settled(operator, run["id"])["status"] == "failed"
    eventually(lambda: len(spans()) == 8)

    by_id = {span.span_id: span for span in spans()}
    tree = [(by_id[span.parent_span_id].name if span.parent_span_id else "", span.name) for span in by_id.values()]
    assert sorted(tree) == [
        ("", "invoke_agent boss"),
        ("execute_tool system__invoke_agent", "invoke_agent clerk"),
        *[("invoke_agent boss", "chat fake")] * 2,
        ("invoke_agent boss", "execute_tool system__invoke_agent"),
        *[("invoke_agent clerk", "chat fake")] * 2,
        ("invoke_agent clerk", "execute_tool bank__pay"),
    ]
    assert len({span.trace_id for span in spans()}) == 1
    assert sorted(span.name for span in spans() if "error.type" in attributes(span)) == [
        "chat fake",
        "invoke_agent boss",
    ]
    tokens = sum(attributes(span).get("gen_ai.usage.input_tokens", 0) for span in spans())
    assert tokens == settled(operator, run["id"])["usage"]["input_tokens"]
    assert "SECRET" not in str(spans())


def test_content_is_sent_when_asked_for(lab, member, traced):
    spans = traced(OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT="true")
    lab.model.will(Reply(**call("bank__pay", amount=3)), "Paid.")
    lab.chat(member).say("Pay")
    eventually(lambda: len(spans()) == 4)
    _, tool, last = map(attributes, sorted(spans(), key=lambda span: span.start_time_unix_nano)[1:])
    assert (tool["gen_ai.tool.call.arguments"], tool["gen_ai.tool.call.result"]) == ('{"amount": 3}', "paid 3")
    assert [message["role"] for message in json.loads(last["gen_ai.input.messages"])] == ["user", "assistant", "tool"]
    assert json.loads(last["gen_ai.output.messages"])[0]["parts"] == [{"type": "text", "content": "Paid."}]


def test_sampling_keeps_or_drops_whole_traces(lab, member, traced):
    spans = traced(OTEL_TRACES_SAMPLER="parentbased_traceidratio", OTEL_TRACES_SAMPLER_ARG="0")
    assert lab.chat(member).say("hi")["status"] == "completed"
    assert spans() == []


def test_switched_off_it_loads_no_sdk():
    code = "import sys, django; django.setup(); print([m for m in sys.modules if m.startswith('opentelemetry')])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


def test_the_standard_settings_switch_it_off_and_a_wrong_one_is_named(monkeypatch):
    monkeypatch.setenv("OTEL_TRACES_EXPORTER", "otlp")
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc")
    with pytest.raises(ImproperlyConfigured, match="http/protobuf"):
        chosen_exporter()
    monkeypatch.setenv("OTEL_SDK_DISABLED", "true")
    assert chosen_exporter() == ""


def test_a_collectors_own_authority_counts(traced, lab, admin, tmp_path):
    authority = Authority(tmp_path)
    with Listener() as collector, Gateway(authority.server_context(), collector.url) as gateway:
        flush = traced(
            OTEL_EXPORTER_OTLP_ENDPOINT=gateway.address("127.0.0.1"), OTEL_EXPORTER_OTLP_CERTIFICATE=str(authority.file)
        )
        lab.chat(admin).say("Hi")
        eventually(lambda: flush() or collector.requests)
