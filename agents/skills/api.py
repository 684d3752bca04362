from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from agents.skills.files import SHAPE
from agents.skills.models import SETTINGS, Skill
from agents.skills.uploads import store_upload
from primer_site.core.api.base import DefinitionViewSet, ReplacingSerializer, Router, user_of, validated

BYTES = {"type": "object", "properties": {"base64": {"type": "string", "format": "byte"}}, "required": ["base64"]}


@extend_schema_field({"type": "object", "additionalProperties": {"oneOf": [{"type": "string"}, BYTES]}})
class Files(serializers.Field):
    """The model checks each file. A list of {path, content} is read as the same object."""

    def to_internal_value(self, data: Any) -> Any:
        if not isinstance(data, list):
            return data
        if not all(isinstance(each, dict) and isinstance(each.get("path"), str) for each in data):
            raise serializers.ValidationError(SHAPE, "not_files")
        return {each["path"]: each.get("content") for each in data}

    def to_representation(self, value: Any) -> Any:
        return value


class SkillSerializer(ReplacingSerializer):
    instructions = serializers.CharField(trim_whitespace=False, help_text="The Markdown of SKILL.md.")
    front_matter = serializers.DictField(
        required=False, allow_null=True, help_text="The other fields of SKILL.md, such as license."
    )
    files = Files(required=False, allow_null=True, help_text="Each by its path. Giving them replaces them all.")

    class Meta:
        model = Skill
        fields = ["id", *SETTINGS, "managed_by", "created_at", "updated_at"]


class ListedSkillSerializer(SkillSerializer):
    class Meta(SkillSerializer.Meta):
        fields = [name for name in SkillSerializer.Meta.fields if name != "files"]


class SkillUploadSerializer(serializers.Serializer):
    file = serializers.FileField(help_text="SKILL.md, or a zip of its folder.")
    replace = serializers.BooleanField(default=False, help_text="Without it, a name that is taken gets a 409.")


class SkillViewSet(DefinitionViewSet):
    """Instructions and files that an agent loads when it needs them. The list leaves the files out."""

    queryset = Skill.objects.all()
    search_fields = ["id", "description"]
    filterset_fields = ["managed_by"]

    def get_queryset(self) -> QuerySet[Skill]:
        return Skill.objects.defer("files") if self.action == "list" else Skill.objects.all()

    def get_serializer_class(self) -> Any:
        return ListedSkillSerializer if self.action == "list" else SkillSerializer

    @extend_schema(request=SkillUploadSerializer, responses={200: SkillSerializer, 201: SkillSerializer})
    @action(["POST"], detail=False, url_path="_upload", parser_classes=[MultiPartParser])
    def upload(self, request: Request) -> Response:
        """Make or replace a skill from its SKILL.md, or from a zip of its folder."""
        given = validated(SkillUploadSerializer, request)
        file, may_replace = given["file"], given["replace"]
        try:
            skill, is_new = store_upload({file.name: file}, user_of(request), may_replace)
        except ValidationError as error:
            raise ValidationError({"file": error}) from None
        return Response(SkillSerializer(skill).data, 201 if is_new else 200)


router = Router()
router.register("skills", SkillViewSet)
