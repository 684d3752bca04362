"""Each agent as a model of an OpenAI-compatible server."""

from functools import partial
from typing import Any

from django.http import HttpResponseBase, JsonResponse, StreamingHttpResponse
from drf_spectacular.utils import OpenApiParameter, OpenApiResponse, extend_schema
from rest_framework.exceptions import NotFound, ValidationError
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from agents.access import known_to
from agents.models import Agent
from agents.runs.client_answers import ended_or_left_parked
from agents.runs.client_requests import start_once, start_request
from agents.runs.live import event_streams
from agents.runs.sources import sources_of
from chats.completions import shapes, streaming
from chats.completions.reading import CompletionSerializer, identity_of
from primer_site.core import access
from primer_site.core.api.base import user_of
from primer_site.core.models import Role
from primer_site.core.runtime.event_loop import db
from primer_site.core.web.deferred_response import DeferredResponse


def _responses(description: str, streams: bool = False) -> dict[Any, OpenApiResponse]:
    error = OpenApiResponse(dict, "An error as OpenAI gives it: {error: {message, type, param, code}}.")
    answer = OpenApiResponse(dict, description)
    return {200: answer, "default": error} | ({(200, "text/event-stream"): OpenApiResponse(str)} if streams else {})


class OpenAIView(APIView):
    read_role = write_role = Role.MEMBER
    takes_limited_tokens = True

    def handle_exception(self, exc: Exception) -> Response:
        response = super().handle_exception(exc)
        first = response.data["errors"][0]
        param = None if first["attr"] == "non_field_errors" else first["attr"]
        code = "invalid_api_key" if response.status_code == 401 else first["code"]
        message = f"{param}: {first['detail']}" if param else first["detail"]
        response.data = shapes.error(response.status_code, code, message, param)
        if response.status_code == 409:
            # OpenAI's clients retry a 409 unless they are told not to.
            response["X-Should-Retry"] = "false"
        return response


class Models(OpenAIView):
    @extend_schema(operation_id="openai_models_list", tags=["openai"], responses=_responses("A list of models."))
    def get(self, request: Request) -> Response:
        """The agents that the caller may run."""
        agents = access.restrict(Agent, user_of(request), access.USE).only("created_at")
        return Response({"object": "list", "data": [shapes.model(agent) for agent in agents]})


class Model(OpenAIView):
    @extend_schema(operation_id="openai_models_retrieve", tags=["openai"], responses=_responses("A model."))
    def get(self, request: Request, id: str) -> Response:
        return Response(shapes.model(_agent_among(access.restrict(Agent, user_of(request), access.USE), id)))


class Completions(OpenAIView):
    @extend_schema(
        operation_id="openai_chat_completions_create",
        tags=["openai"],
        request=CompletionSerializer,
        parameters=[OpenApiParameter("Idempotency-Key", str, "header", description="A repeat gives the first run.")],
        responses=_responses(
            "A chat completion, or its chunks as server-sent events. Its id is the run's.", streams=True
        ),
    )
    def post(self, request: Request) -> HttpResponseBase:
        """Run one turn of an agent on these messages, with its own prompt, tools and gate."""
        asked = CompletionSerializer(data=request.data)
        asked.is_valid(raise_exception=True)
        agent = _agent_among(known_to(Agent, user_of(request)), asked.validated_data["model"])
        origin = request.build_absolute_uri("/").removesuffix("/")
        user = user_of(request)
        conversation, schema = asked.conversation, asked.validated_data.get("response_format")
        if schema == {"type": "object"} and agent.output_schema:
            # The client only asks for JSON, and the agent's schema says more.
            schema = None
        if any(said.images for said in conversation) and not agent.provider.sees_images(agent.model):
            raise ValidationError({"messages": f"The model of {agent.id} cannot see images."}, "no_vision")
        start = partial(
            start_request, user, agent, conversation, asked.system_text, asked.client_settings, schema, asked.end_user
        )
        run = start_once(user, identity_of(request), start)
        if asked.validated_data.get("stream"):
            headers = event_streams.HEADERS | {"X-Primer-Run": run.id}
            is_structured = schema is not None or agent.output_schema is not None
            return StreamingHttpResponse(
                streaming.events(run, origin, asked.wants_usage, is_structured), headers=headers
            )

        async def produce() -> HttpResponseBase:
            later = await ended_or_left_parked(run)
            headers = {"X-Primer-Run-Status": str(later.status_shown)} if later else {}
            if later and shapes.is_answer(later):
                return JsonResponse(
                    shapes.completion(later, origin, await db(sources_of, later, origin)), headers=headers
                )
            status, body = shapes.failure(later, origin)
            return JsonResponse(body, status=status, headers=headers)

        response = DeferredResponse(produce)
        response["X-Primer-Run"] = run.id
        # A repeat would only get the same failed run.
        response["X-Should-Retry"] = "false"
        return response


@extend_schema(exclude=True)
class NoSuchEndpoint(OpenAIView):
    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        raise NotFound("primer offers only /v1/models and /v1/chat/completions.", "unknown_url")


def _agent_among(agents: Any, agent_id: str) -> Agent:
    if agent := agents.filter(id=agent_id).first():
        return agent
    raise NotFound(f"The model {agent_id[:100]} does not exist. /v1/models lists the agents.", "model_not_found")
