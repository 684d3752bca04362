"""Each test fails when a library changes what one of our patches relies on, or no longer needs the patch."""

import inspect
from importlib import import_module

import pytest
from channels_redis.pubsub import RedisPubSubChannelLayer, RedisPubSubLoopLayer
from django.core.handlers.asgi import ASGIHandler
from kombu.transport import memory, virtual

from agents.providers.adapters.litellm.client import load_litellm
from primer_site.core.patches import django_asgi, kombu_memory, mcp_errors


def parameters(function):
    return [each.name for each in inspect.signature(function).parameters.values() if each.kind != each.VAR_KEYWORD]


def assert_overrides(ours, *names):
    for name in names:
        theirs = getattr(ours.__mro__[1], name)
        assert name in vars(ours) and len(parameters(theirs)) >= len(parameters(vars(ours)[name])), name


@pytest.mark.usefixtures("server")
def test_daphne_still_takes_our_classes_and_has_no_flow_control():
    # Importing Daphne makes its loop, which the server must do first.
    from daphne import http_protocol, server, ws_protocol

    from primer_site.core.patches import daphne_bodies, daphne_flow_control

    assert_overrides(daphne_bodies.BoundedRequest, "gotLength", "handleContentChunk", "requestReceived", "finish")
    assert_overrides(daphne_bodies.Server, "create_application", "handle_reply")
    assert_overrides(daphne_flow_control.Socket, "onConnect", "onMessage", "serverSend")
    assert "requestFactory = WebRequest" in inspect.getsource(http_protocol.HTTPFactory)
    assert "self._response_started" in inspect.getsource(http_protocol)
    assert '"application_instance"' in inspect.getsource(server)
    assert not any("pauseProducing" in inspect.getsource(each) for each in (http_protocol, server, ws_protocol))


def test_django_still_starts_a_thread_for_each_request():
    assert_overrides(django_asgi.Handler, "__call__")
    assert "ThreadSensitiveContext" in inspect.getsource(ASGIHandler.__call__)
    assert parameters(ASGIHandler.read_body) == ["self", "receive"]
    assert parameters(ASGIHandler.create_request) == ["self", "scope", "body_file"]
    assert parameters(ASGIHandler.send_response) == ["self", "response", "send"]


def test_kombu_still_polls_its_memory_transport():
    assert_overrides(kombu_memory.Channel, "_put")
    assert memory.Transport.drain_events is virtual.Transport.drain_events
    source = inspect.getsource(virtual.Transport.drain_events)
    assert all(name in source for name in ("sleep(", "self.cycle.get", "self._deliver"))


def test_channels_redis_still_publishes_a_group_as_we_do():
    source = inspect.getsource(RedisPubSubLoopLayer.group_send)
    assert "_get_group_channel_name(group)" in source and "serialize(message)" in source
    assert not hasattr(RedisPubSubChannelLayer, "send_to_groups")


def test_litellm_still_has_the_internals_that_we_change():
    load_litellm()
    helpers = import_module("litellm.litellm_core_utils.core_helpers")
    handlers = import_module("litellm.llms.custom_httpx.http_handler")

    assert (helpers.map_finish_reason("end_turn"), helpers.map_finish_reason("unheard_of")) == ("stop", "unheard_of")
    assert "AsyncHTTPHandler.create_aiohttp_transport(" in inspect.getsource(handlers)


def test_the_mcp_sdk_still_has_no_public_error_for_one_request():
    assert mcp_errors.ReachesTheCaller.__mro__[1].__module__ == "mcp.shared._per_request_error"
    assert not hasattr(import_module("mcp"), "PerRequestError")
