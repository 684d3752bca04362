from typing import Any

from django.http import HttpResponseBase, JsonResponse
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import generics, serializers
from rest_framework.request import Request
from rest_framework.views import APIView

from primer_site.core.api.base import DefinitionSerializer, Router, user_of
from primer_site.core.models import Role
from toolsets.search.entries import Kind
from toolsets.search.models import SearchSettings
from toolsets.search.queries import MAX_HITS, MAX_QUERY_LENGTH, Query
from toolsets.search.tasks import once_found


class QuerySerializer(serializers.Serializer):
    query = serializers.CharField(max_length=MAX_QUERY_LENGTH)
    kind = serializers.ChoiceField(Kind.choices, required=False)
    limit = serializers.IntegerField(min_value=1, default=10, help_text=f"At most {MAX_HITS} are given.")


class HitSerializer(serializers.Serializer):
    kind = serializers.ChoiceField(Kind.choices)
    id = serializers.CharField()
    description = serializers.CharField()


class FoundSerializer(serializers.Serializer):
    results = HitSerializer(source="hits", many=True)
    note = serializers.CharField(help_text="Empty, unless the results are by keyword only. Then it says why.")
    problem = serializers.CharField(help_text="For an admin, how the embedding model failed.")


class Search(APIView):
    read_role = Role.MEMBER
    takes_limited_tokens = True

    @extend_schema(parameters=[QuerySerializer], responses=FoundSerializer)
    def get(self, request: Request) -> HttpResponseBase:
        """The agents, graphs and tools that you may use, best match first."""
        (asked := QuerySerializer(data=request.query_params)).is_valid(raise_exception=True)
        user, fields = user_of(request), asked.validated_data
        query = Query(
            fields["query"],
            user.username,
            fields.get("kind", ""),
            min(fields["limit"], MAX_HITS),
            user.limit.agents if user.limit else None,
        )
        return once_found(query, user, lambda found: JsonResponse(FoundSerializer(found).data))


class SearchSettingsSerializer(DefinitionSerializer):
    class Meta:
        model = SearchSettings
        fields = ["id", "provider", "model"]


class Settings(generics.RetrieveUpdateAPIView):
    """The embedding model that search uses."""

    read_role = write_role = Role.ADMIN
    serializer_class = SearchSettingsSerializer

    def get_object(self) -> Any:
        return SearchSettings.current()


router = Router()
router.add_view(path("search/", Search.as_view()))
router.add_view(path("search/settings/", Settings.as_view()))
