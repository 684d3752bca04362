"""Where Slack sends events and clicks. It wants an answer within 3 s, so this only writes rows."""

from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.exceptions import ParseError
from rest_framework.permissions import AllowAny
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from chats.bridges.models import Bridge, Kind
from chats.bridges.slack.incoming import take_click, take_message
from chats.bridges.slack.payloads import Click, Envelope, SlackMessage
from primer_site.core.errors import BadSignature
from primer_site.core.text import parse_json


class SlackRequests(APIView):
    authentication_classes = []
    permission_classes = [AllowAny]

    @extend_schema(
        operation_id="bridges_slack", tags=["bridges"], request=OpenApiTypes.OBJECT, responses=OpenApiTypes.OBJECT
    )
    def post(self, request: Request, bridge_id: str) -> Response:
        """For Slack's Events API and its interactivity, signed with the bridge's signing secret."""
        bridge, body = get_object_or_404(Bridge, pk=bridge_id, kind=Kind.SLACK), request.body
        if not _is_signed(request, bridge.secret):
            raise BadSignature("The signature is wrong, or more than five minutes old.")
        try:
            payload = parse_json(request._request.POST.get("payload") or body)
            envelope = Envelope.model_validate(payload)
            said = SlackMessage.model_validate(payload) if envelope.is_a_persons_message else None
            click = Click.model_validate(payload) if envelope.type == "block_actions" else None
        except ValueError as error:
            raise ParseError(f"The body is not one that Slack sends: {error}") from None
        if envelope.type == "url_verification":
            return Response({"challenge": envelope.challenge})
        if bridge.enabled and said:
            take_message(bridge, said)
        if bridge.enabled and click:
            take_click(bridge, click)
        return Response()


def _is_signed(request: Request, secret: str) -> bool:
    # Only a team that uses Slack pays for importing its SDK.
    from slack_sdk.signature import SignatureVerifier

    try:
        return bool(secret.strip()) and SignatureVerifier(secret).is_valid_request(request.body, request.headers)
    except OverflowError:  # The SDK makes a float of the timestamp.
        return False
