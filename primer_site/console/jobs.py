"""The jobs of the last day, with their progress, as a page and in the API."""

from typing import Any

from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from primer_site.core import access, views
from primer_site.core.api.base import user_of
from primer_site.core.errors import Conflict
from primer_site.core.models import Job, Role, User
from primer_site.core.runtime import jobs


def listed_for(user: User) -> QuerySet[Job]:
    return access.restrict(Job, user).exclude(title="").select_related("user").defer("payload", "result")


class JobList(views.ListView):
    role = Role.OPERATOR
    template_name = "console/jobs.html"
    search_fields = ["title", "progress", "error", "user__username"]
    filters = [views.Filter("status", "Status", Job.Status.choices)]

    def get_queryset(self) -> QuerySet[Job]:
        return listed_for(self.user)


class CancelJob(views.RoleRequired):
    role = Role.OPERATOR

    def post(self, request: HttpRequest, pk: str) -> HttpResponse:
        try:
            jobs.cancel_job(access.find(listed_for(self.user), self.user, access.CHANGE, pk=pk).id, self.user)
        except Conflict as refusal:
            messages.error(request, refusal.detail)
        else:
            messages.success(request, "The job was cancelled.")
        return views.go_to(request, reverse("console:jobs"))


class JobSerializer(serializers.ModelSerializer):
    user: Any = serializers.SlugRelatedField(slug_field="username", read_only=True, allow_null=True)

    class Meta:
        model = Job
        fields = ["id", "title", "status", "user", "progress", "done", "total", "can_cancel", "error", "created_at"]
        read_only_fields = fields


class JobViewSet(viewsets.ReadOnlyModelViewSet):
    """Your jobs of the last day, or everyone's for an admin. A `total` of 0 means that the end is not known."""

    read_role = write_role = Role.OPERATOR
    queryset = Job.objects.none()
    serializer_class = JobSerializer
    filterset_fields = ["status"]

    def get_queryset(self) -> QuerySet[Job]:
        return listed_for(user_of(self.request))

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def cancel(self, request: Request, pk: str) -> Response:
        """409 if the job has ended, or is at a step that cannot be stopped."""
        jobs.cancel_job(self.get_object().id, user_of(request))
        return self.retrieve(request)
