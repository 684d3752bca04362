from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpResponseBase
from drf_spectacular.utils import extend_schema
from knox.crypto import hash_token
from rest_framework import generics, mixins, serializers, status, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from primer_site.core import access
from primer_site.core.accounts import users
from primer_site.core.accounts.tokens import issue_token, revoke_token
from primer_site.core.api import exports
from primer_site.core.api.base import Ids, StrictModelSerializer, user_of
from primer_site.core.api.filters import TimeFilters
from primer_site.core.fields import groups_problem
from primer_site.core.models import ApiToken, AuditEntry, Role, User


class UserSerializer(StrictModelSerializer):
    password = serializers.CharField(write_only=True, required=False, trim_whitespace=False)
    keep_access = serializers.BooleanField(
        write_only=True,
        required=False,
        help_text="Without it, a new password also ends the user's tokens, Slack links, triggers and runs.",
    )
    groups = Ids(source="group_ids")
    lapses_at = serializers.DateTimeField(
        read_only=True, allow_null=True, help_text="When a single-sign-on user must have signed in again."
    )

    class Meta:
        model = User
        fields = [
            *("id", "username", "email", "role", "groups", "is_active", "password", "keep_access"),
            *("last_login", "lapses_at", "date_joined"),
        ]
        read_only_fields = ["last_login", "date_joined"]

    def validate_username(self, value: str) -> str:
        if isinstance(self.instance, User) and value != self.instance.username:
            raise serializers.ValidationError("A username cannot be changed.", "immutable")
        return User.normalize_username(value)

    def validate_groups(self, ids: list[str]) -> list[str]:
        if problem := groups_problem(ids):
            raise serializers.ValidationError(problem, "no_such_group")
        return ids

    def create(self, validated_data: dict[str, Any]) -> User:
        password = validated_data.pop("password", "")
        validated_data.pop("keep_access", None)
        return users.create_user(User(**validated_data), password, user_of(self.context["request"]))

    @transaction.atomic
    def update(self, instance: User, validated_data: dict[str, Any]) -> User:
        # Read again under the lock, so that a change made meanwhile is not undone.
        actor, instance = user_of(self.context["request"]), users.lock(instance.pk) or instance
        password, keep_access = validated_data.pop("password", None), validated_data.pop("keep_access", False)
        for name, value in validated_data.items():
            setattr(instance, name, value)
        users.update_user(instance, actor)
        return users.set_password(instance, password, actor, end_access=not keep_access) if password else instance


class Me(generics.RetrieveAPIView):
    """The user whom the token or login belongs to."""

    read_role = write_role = Role.MEMBER
    takes_limited_tokens = True
    serializer_class = UserSerializer

    def get_object(self) -> User:
        return user_of(self.request)


class UserViewSet(mixins.CreateModelMixin, mixins.UpdateModelMixin, viewsets.ReadOnlyModelViewSet):
    """For admins. A user is deactivated and never deleted."""

    queryset = User.objects.all()
    serializer_class = UserSerializer
    filterset_fields = ["role", "is_active", "username"]
    search_fields = ["username"]


class TokenSerializer(StrictModelSerializer):
    id = serializers.CharField(source="digest", read_only=True)
    user = serializers.CharField(source="user.username", read_only=True)

    agents = Ids(allow_null=True, help_text="With these, it can only run them and read what it started.")

    class Meta:
        model = ApiToken
        fields = ["id", "name", "user", "agents", "created", "expires_at", "last_used_at"]


class IssuedTokenSerializer(TokenSerializer):
    token = serializers.CharField(read_only=True, help_text="Shown only in this answer.")

    class Meta(TokenSerializer.Meta):
        fields = [*TokenSerializer.Meta.fields, "token"]


class TokenViewSet(mixins.DestroyModelMixin, viewsets.ReadOnlyModelViewSet):
    """Your own tokens. An admin also sees and revokes everyone else's."""

    read_role = write_role = Role.MEMBER
    # The answer holds the token, which is never stored.
    takes_idempotency_key = False
    queryset = ApiToken.objects.none()
    serializer_class = TokenSerializer
    search_fields = ["name", "user__username"]

    def get_queryset(self) -> QuerySet[ApiToken]:
        return access.restrict(ApiToken, user_of(self.request)).select_related("user")

    @extend_schema(responses={201: IssuedTokenSerializer})
    def create(self, request: Request) -> Response:
        asked = self.get_serializer(data=request.data)
        asked.is_valid(raise_exception=True)
        token = issue_token(user_of(request), actor=user_of(request), **asked.validated_data)
        row = ApiToken.objects.get(digest=hash_token(token))
        return Response({**TokenSerializer(row).data, "token": token}, status.HTTP_201_CREATED)

    def perform_destroy(self, instance: ApiToken) -> None:
        revoke_token(instance, user_of(self.request))


class AuditEntrySerializer(serializers.ModelSerializer):
    class Meta:
        model = AuditEntry
        fields = ["id", "at", "actor", "action", "kind", "object_id", "changes"]


class AuditFilters(TimeFilters):
    class Meta:
        model = AuditEntry
        fields = ["actor", "action", "kind", "object_id"]


class AuditViewSet(viewsets.ReadOnlyModelViewSet):
    """For admins. Newest first."""

    queryset = AuditEntry.objects.all()
    serializer_class = AuditEntrySerializer
    filterset_class = AuditFilters
    search_fields = ["object_id", "actor", "changes"]

    @exports.schema
    @action(detail=False)
    def export(self, request: Request) -> HttpResponseBase:
        """Every entry that the filters keep, streamed."""
        return exports.export(self, request, "audit")
