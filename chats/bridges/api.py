from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers, status, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from chats.bridges import deliveries, notifications
from chats.bridges.models import Bridge, Delivery, Event, SlackLink
from chats.bridges.models.bridges import events_of
from chats.bridges.slack import linking
from primer_site.core import access
from primer_site.core.api.base import DefinitionViewSet, DestinationSerializer, Router, user_of
from primer_site.core.models import Role

SECRET_HELP = "Never read back. Left out, it is kept, unless it would go to a new url."


class BridgeSerializer(DestinationSerializer):
    token = serializers.CharField(required=False, allow_blank=True, write_only=True, help_text=SECRET_HELP)
    secret = serializers.CharField(required=False, allow_blank=True, write_only=True, help_text=SECRET_HELP)
    recipients = serializers.ListField(child=serializers.CharField(), required=False)
    events = serializers.ListField(
        child=serializers.ChoiceField(Event.choices), required=False, help_text="Left out, it is all."
    )
    owner = serializers.CharField(source="owner.username", read_only=True, allow_null=True)

    class Meta:
        model = Bridge
        fields = ["id", "kind", "enabled", "agent", "url", "username", "token", "secret", "channel", "sender"]
        fields += ["recipients", "events", "owner", "created_at", "updated_at"]

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        return attrs if self.partial else {"events": events_of(attrs["kind"])} | attrs

    def create(self, validated_data: dict[str, Any]) -> Any:
        return self.update(Bridge(origin=self.context["request"].build_absolute_uri("/")), validated_data)


class DeliverySerializer(serializers.ModelSerializer):
    class Meta:
        model = Delivery
        fields = ["id", "reference", "bridge", "event", "about", "to", "status", "attempts", "due_at", "error"]
        fields += ["created_at", "ended_at"]


class SlackLinkSerializer(serializers.ModelSerializer):
    user = serializers.CharField(source="user.username")

    class Meta:
        model = SlackLink
        fields = ["id", "user", "team", "slack_user", "created_at"]


class LinkCommandSerializer(serializers.Serializer):
    command = serializers.CharField(help_text="Send it to the app in Slack.")


class BridgeViewSet(DefinitionViewSet):
    """Slack, email and outgoing webhooks."""

    queryset = Bridge.objects.select_related("owner")
    serializer_class = BridgeSerializer
    read_role = write_role = Role.ADMIN
    filterset_fields = ["kind", "enabled", "agent"]
    search_fields = ["id", "url"]

    @extend_schema(request=None, responses={202: None})
    @action(["POST"], detail=True)
    def test(self, request: Request, pk: str) -> Response:
        """Queue a test, whose result is among the bridge's deliveries."""
        notifications.send_test(self.get_object(), user_of(request))
        return Response(status=status.HTTP_202_ACCEPTED)


class DeliveryViewSet(viewsets.ReadOnlyModelViewSet):
    """What bridges have sent or are trying to send, newest first."""

    queryset = Delivery.objects.defer("payload")
    serializer_class = DeliverySerializer
    read_role = write_role = Role.ADMIN
    filterset_fields = ["bridge", "status", "event", "about"]
    search_fields = ["reference", "to", "error"]

    @extend_schema(request=None)
    @action(["POST"], detail=True)
    def retry(self, request: Request, pk: str) -> Response:
        """Try one that has failed, or waits for its next attempt, now."""
        deliveries.retry(delivery := self.get_object(), user_of(request))
        return Response(self.get_serializer(delivery).data)


class SlackLinkViewSet(mixins.ListModelMixin, mixins.DestroyModelMixin, viewsets.GenericViewSet):
    """Your Slack accounts. An admin sees everyone's."""

    queryset = SlackLink.objects.all()
    serializer_class = SlackLinkSerializer
    read_role = write_role = Role.MEMBER
    search_fields = ["slack_user", "user__username"]

    def get_queryset(self) -> Any:
        return access.restrict(SlackLink, user_of(self.request)).select_related("user")

    def perform_destroy(self, instance: SlackLink) -> None:
        instance.remove(user_of(self.request))

    @extend_schema(request=None, responses={201: LinkCommandSerializer})
    @action(["POST"], detail=False)
    def code(self, request: Request) -> Response:
        """Begin to link a Slack account. It replaces your last code."""
        return Response({"command": linking.new_link_command(user_of(request))}, status.HTTP_201_CREATED)


router = Router()
router.register("bridges", BridgeViewSet)
router.register("deliveries", DeliveryViewSet)
router.register("slack-links", SlackLinkViewSet)
