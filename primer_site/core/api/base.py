"""What each app's API is built from."""

from collections.abc import Mapping
from typing import Any, cast

from django.db import transaction
from drf_spectacular.utils import extend_schema
from rest_framework import routers, serializers, viewsets
from rest_framework.exceptions import ErrorDetail, NotFound
from rest_framework.permissions import SAFE_METHODS, AllowAny
from rest_framework.request import Request
from rest_framework.views import APIView

from primer_site.core.definitions.base import Definition
from primer_site.core.models import Role, User

MAX_ITEMS = 10_000
COLLECTIONS = (serializers.ListField, serializers.DictField, serializers.ManyRelatedField)


class Router(routers.SimpleRouter):
    def add_view(self, route: Any) -> None:
        """Add a path() that is no viewset. Call it after every `register`."""
        self.urls.append(route)


def user_of(request: Any) -> User:
    """The user of a request that has passed a login check."""
    return cast(User, request.user)


class StrictSerializer(serializers.Serializer):
    """Refuses unknown fields. Read-only ones are ignored, so that a client may send back what it read."""

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, Mapping) and (unknown := [name for name in data if name not in self.fields]):
            detail = {name: [ErrorDetail(f"There is no field named {name}.", "unknown_field")] for name in unknown[:20]}
            raise serializers.ValidationError(detail)
        for name, value in data.items() if isinstance(data, Mapping) else ():
            # DRF checks each item before it counts them, and reports each that is wrong.
            if isinstance(self.fields[name], COLLECTIONS) and isinstance(value, list | dict) and len(value) > MAX_ITEMS:
                raise serializers.ValidationError({name: f"No list may have over {MAX_ITEMS:,} items."}, "max_length")
        return super().to_internal_value(data)


class Ids(serializers.ListField):
    child = serializers.CharField(max_length=150)

    def __init__(self, **kwargs: Any) -> None:
        kwargs.setdefault("required", False)
        super().__init__(**kwargs)


class StrictModelSerializer(StrictSerializer, serializers.ModelSerializer):
    pass


class DefinitionSerializer(StrictModelSerializer):
    """Saves through `Definition.commit`, where the rules are."""

    id = serializers.CharField(required=False, allow_blank=True, allow_null=True, trim_whitespace=False)

    def validate_id(self, value: str | None) -> str:
        if isinstance(self.instance, Definition):
            if value and value != self.instance.id:
                raise serializers.ValidationError("An id cannot be changed.", "immutable")
            return self.instance.id
        return value or ""

    def create(self, validated_data: dict[str, Any]) -> Any:
        model: Any = self.Meta.model
        return self.update(model(), validated_data)

    def update(self, instance: Any, validated_data: dict[str, Any]) -> Any:
        for name, value in validated_data.items():
            setattr(instance, name, value)
        instance.commit(user_of(self.context["request"]))
        return instance


class ReplacingSerializer(DefinitionSerializer):
    """A PUT resets the fields that it leaves out. A secret stays, since no client can read it to send it back."""

    def update(self, instance: Any, validated_data: dict[str, Any]) -> Any:
        if not self.partial:
            replaced = {field.source for field in self.fields.values() if not (field.write_only or field.read_only)}
            settings = [each for each in instance._meta.fields if each.editable and not each.primary_key]
            defaults = {each.name: each.get_default() for each in settings if each.name in replaced}
            validated_data = defaults | validated_data
        return super().update(instance, validated_data)


class DestinationSerializer(ReplacingSerializer):
    """Tells a `Destination` which of its secrets the request gave."""

    def update(self, instance: Any, validated_data: dict[str, Any]) -> Any:
        instance.secrets_given = validated_data.keys() & instance.secret_fields
        return super().update(instance, validated_data)


class DefinitionViewSet(viewsets.ModelViewSet):
    read_role: str = Role.OPERATOR
    write_role: str = Role.OPERATOR

    def get_object(self) -> Any:
        if self.request.method not in SAFE_METHODS and transaction.get_connection().in_atomic_block:
            # Locked before it is read, so that two PATCHes at once both count.
            self.get_queryset().model.lock(self.kwargs["pk"])
        return super().get_object()

    def update(self, request: Request, *args: Any, **kwargs: Any) -> Any:
        with transaction.atomic():
            return super().update(request, *args, **kwargs)

    def perform_destroy(self, instance: Definition) -> None:
        instance.remove(user_of(self.request))


@extend_schema(exclude=True)
class NoSuchRoute(APIView):
    permission_classes = [AllowAny]

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        raise NotFound("There is no such route." + ("" if request.path.endswith("/") else " Routes end in a slash."))


def validated(serializer: type[serializers.Serializer], request: Request) -> dict[str, Any]:
    form = serializer(data=request.data)
    form.is_valid(raise_exception=True)
    return form.validated_data
