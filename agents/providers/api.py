from typing import Any

from rest_framework import serializers

from agents.providers.models import Provider
from agents.providers.validation import MAX_CONTEXT_WINDOW, MAX_MODEL_NAME_LENGTH, MAX_MODELS
from primer_site.core.api.base import DefinitionViewSet, DestinationSerializer, Router, StrictSerializer
from primer_site.core.models import Role


class ListedModelSerializer(StrictSerializer):
    name = serializers.CharField(max_length=MAX_MODEL_NAME_LENGTH)
    context_window = serializers.IntegerField(min_value=1, max_value=MAX_CONTEXT_WINDOW, help_text="In tokens.")
    vision = serializers.BooleanField(
        required=False, help_text="Whether it can see images. Left out, it can if it is a well-known model that can."
    )


class ProviderSerializer(DestinationSerializer):
    base_url = serializers.CharField(required=False, allow_blank=True, allow_null=True)
    api_key = serializers.CharField(
        required=False,
        allow_blank=True,
        allow_null=True,
        write_only=True,
        help_text="Left out, the stored key stays, unless the address changes. Blank or null removes it.",
    )
    has_api_key = serializers.SerializerMethodField()
    headers = serializers.DictField(
        child=serializers.CharField(allow_null=True, allow_blank=True),
        required=False,
        allow_null=True,
        write_only=True,
        help_text="Sent with each request, and never read back. A null value keeps the stored one.",
    )
    header_names = serializers.ListField(source="headers", child=serializers.CharField(), read_only=True)
    extra_body = serializers.DictField(
        required=False, allow_null=True, help_text="Merged into each request to a model."
    )
    models = serializers.ListField(child=ListedModelSerializer(), max_length=MAX_MODELS)

    class Meta:
        model = Provider
        fields = [
            *("id", "kind", "base_url", "api_key", "has_api_key", "max_concurrency", "stall_seconds", "models"),
            *("headers", "header_names", "extra_body", "protocol", "api_version", "uses_cloud_identity"),
            *("managed_by", "created_at", "updated_at"),
        ]

    def get_has_api_key(self, provider: Provider) -> bool:
        return bool(provider.api_key)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        return attrs | {name: "" for name in ("base_url", "api_key") if attrs.get(name, "") is None}


class ProviderViewSet(DefinitionViewSet):
    """Where models are served. Saving one contacts no server."""

    queryset = Provider.objects.all()
    serializer_class = ProviderSerializer
    filterset_fields = ["kind"]
    search_fields = ["id", "kind", "base_url"]
    write_role = Role.ADMIN


router = Router()
router.register("providers", ProviderViewSet)
