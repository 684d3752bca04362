from typing import Any

from django.contrib import messages
from django.db.models import OuterRef, Subquery
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import reverse_lazy
from django.utils.decorators import method_decorator
from django.utils.functional import cached_property
from django.views import generic
from django.views.decorators.cache import never_cache

from chats.bridges import deliveries, notifications
from chats.bridges.forms import BridgeForm
from chats.bridges.models import FIELDS_OF, Bridge, Delivery, DeliveryStatus, Kind, SlackLink
from chats.bridges.slack import linking
from chats.bridges.slack.manifest import manifest, request_url
from primer_site.core import access, views
from primer_site.core.errors import Conflict
from primer_site.core.models import Role

NAMES: dict[str, str] = {Kind.SLACK: "Slack", Kind.EMAIL: "email", Kind.WEBHOOK: "webhook"}


class BridgeList(views.ListView):
    role = Role.ADMIN
    template_name = "bridges/list.html"
    search_fields = ["id", "url", "agent__id"]
    filters = [views.Filter("kind", "Kind", Kind.choices)]

    def get_queryset(self) -> Any:
        newest = Delivery.objects.filter(bridge=OuterRef("pk")).values("status")[:1]
        return Bridge.objects.defer(*Bridge.secret_fields).annotate(last_status=Subquery(newest))


class BridgeDetail(views.ListView):
    """The bridge, above the list of its deliveries."""

    role = Role.ADMIN
    template_name = "bridges/detail.html"
    search_fields = ["event", "to", "about", "error", "reference"]
    filters = [views.Filter("status", "State", DeliveryStatus.choices)]

    @cached_property
    def bridge(self) -> Bridge:
        return get_object_or_404(Bridge.objects.select_related("owner"), pk=self.kwargs["pk"])

    def get_queryset(self) -> Any:
        return self.bridge.deliveries.defer("payload")

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        context = super().get_context_data(bridge=self.bridge, **kwargs)
        context["is_sending"] = self.bridge.enabled and any(row.due_at for row in context["object_list"])
        if self.bridge.kind == Kind.SLACK:
            context |= {"manifest": manifest(self.bridge), "request_url": request_url(self.bridge)}
        return context


class BridgeCreate(views.CreateView):
    role = Role.ADMIN
    form_class = BridgeForm

    def get_title(self) -> str:
        return f"New {NAMES[self.kwargs['kind']]} bridge"

    def get_form_kwargs(self) -> dict[str, Any]:
        if (kind := self.kwargs["kind"]) not in FIELDS_OF:
            raise Http404
        return super().get_form_kwargs() | {"instance": Bridge.blank(kind, self.request.build_absolute_uri("/"))}


class BridgeEdit(views.UpdateView):
    role = Role.ADMIN
    model = Bridge
    form_class = BridgeForm


class BridgeDelete(views.DeleteView):
    role = Role.ADMIN
    model = Bridge
    template_name = "bridges/confirm_delete.html"
    success_url = reverse_lazy("bridges:list")


class BridgeTest(views.RoleRequired):
    role = Role.ADMIN

    def post(self, request: HttpRequest, pk: str) -> HttpResponse:
        bridge = get_object_or_404(Bridge, pk=pk)
        try:
            notifications.send_test(bridge, self.user)
        except Conflict as conflict:
            messages.error(request, conflict.detail)
        return views.go_to(request, bridge.get_absolute_url())


class DeliveryRetry(views.RoleRequired):
    role = Role.ADMIN

    def post(self, request: HttpRequest, pk: int) -> HttpResponse:
        delivery = get_object_or_404(Delivery, pk=pk)
        try:
            deliveries.retry(delivery, self.user)
        except Conflict as conflict:
            messages.error(request, conflict.detail)
        return views.go_to(request, delivery.bridge.get_absolute_url())


class LinkList(views.ListView):
    template_name = "bridges/links.html"
    search_fields = ["slack_user", "team", "user__username"]

    def get_queryset(self) -> Any:
        return access.restrict(SlackLink, self.user).select_related("user")

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(has_slack=Bridge.objects.filter(kind=Kind.SLACK).exists(), **kwargs)


@method_decorator(never_cache, name="dispatch")
class LinkCodeCreate(views.Dialog, generic.TemplateView):
    template_name = "bridges/link_code.html"
    title = "Link your Slack account"
    submit_label = "Get a code"

    def post(self, request: HttpRequest) -> HttpResponse:
        return self.render_to_response(self.get_context_data(command=linking.new_link_command(self.user)))


class LinkDelete(views.DeleteView):
    submit_label = "Remove"
    template_name = "bridges/confirm_unlink.html"
    success_url = reverse_lazy("bridges:links")

    def get_queryset(self) -> Any:
        return access.restrict(SlackLink, self.user).select_related("user")
