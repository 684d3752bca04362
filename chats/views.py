from functools import cached_property
from typing import Any

from django.contrib import messages
from django.db.models import QuerySet
from django.forms import Form
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse_lazy
from django.views import generic

from agents.access import known_to
from agents.models import Agent
from agents.runs.engine.lifecycle import compact_now
from agents.runs.pages.actions import Action
from chats import actions
from chats.forms import RenameForm
from chats.models import Chat
from primer_site.core import access
from primer_site.core.api.base import user_of
from primer_site.core.errors import Conflict
from primer_site.core.paging import page_of
from primer_site.core.text import storable
from primer_site.core.views import DeleteView, FormView, ListView, RoleRequired, go_to

RECENT_CHATS = 30
AGENTS_IN_DROPDOWN = 50


def chosen_agent(request: HttpRequest) -> Agent:
    if agent := known_to(Agent, user_of(request)).filter(id=storable(request.POST.get("agent", ""))).first():
        return agent
    raise Conflict("There is no such agent. It may have been deleted.")


class OwnChats(RoleRequired):
    def get_queryset(self) -> QuerySet[Chat]:
        return access.restrict(Chat.objects.by_activity(), self.user)

    @cached_property
    def chat(self) -> Chat:
        return get_object_or_404(self.get_queryset(), pk=self.kwargs["pk"])


class ChatList(OwnChats, ListView):
    template_name = "chats/list.html"
    search_fields = ["title", "transcript__agent__id"]


class ChatDetail(OwnChats, generic.TemplateView):
    template_name = "chats/detail.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        agent_ids = access.restrict(Agent, self.user, access.USE).order_by("id").values_list("id", flat=True)
        return super().get_context_data(
            chat=self.chat,
            socket=f"/ws/v1/chats/{self.chat.pk}/",
            recent=self.get_queryset()[:RECENT_CHATS],
            agents=page_of(agent_ids, "1", AGENTS_IN_DROPDOWN),
        )


class AgentPicker(ListView):
    """Its buttons post `agent` to the address that showed it."""

    template_name = "chats/picker.html"
    search_fields = ["id", "name", "description"]
    page_size = 20
    title = ""

    def get_queryset(self) -> QuerySet[Agent]:
        return access.restrict(Agent, self.user, access.USE).only("name", "description", "model").order_by("id")

    def get_template_names(self) -> list[str]:
        only_choices = self.request.headers.get("HX-Target") == "agent-choices"
        return [f"{self.template_name}#choices" if only_choices else self.template_name]


class ChatStart(AgentPicker):
    title = "New chat"

    def post(self, request: HttpRequest) -> HttpResponse:
        try:
            return go_to(request, actions.start_chat(self.user, chosen_agent(request)).get_absolute_url())
        except Conflict as conflict:
            messages.error(request, conflict.detail)
            return redirect("chats:start")


class ChatSwitch(Action, AgentPicker):
    model = Chat
    title = "Switch agent"

    def get_queryset(self) -> QuerySet[Agent]:
        access.find(Chat, self.user, pk=self.kwargs["pk"])
        return super().get_queryset()

    def act(self, row: Chat) -> None:
        actions.switch_agent(row, chosen_agent(self.request))


class ChatCompact(OwnChats, FormView):
    form_class = Form
    template_name = "chats/confirm_compact.html"
    title = "Compact this chat?"
    submit_label = "Compact"

    def get_form(self, form_class: Any = None) -> Any:
        access.require(self.user, access.USE, self.chat)
        return super().get_form(form_class)

    def save(self, form: Form) -> None:
        compact_now(self.chat.pk)

    def saved(self) -> HttpResponse:
        return go_to(self.request, self.chat.get_absolute_url())


class ChatRename(OwnChats, FormView):
    form_class = RenameForm
    title = "Rename this chat"
    success_message = "The chat was renamed."

    def get_initial(self) -> dict[str, Any]:
        return {"title": self.chat.title}

    def save(self, form: RenameForm) -> None:
        actions.rename(self.chat, form.cleaned_data["title"])

    def get_success_url(self) -> str:
        return self.request.htmx.current_url_abs_path or self.chat.get_absolute_url()  # type: ignore[attr-defined]


class ChatDelete(OwnChats, DeleteView):
    template_name = "chats/confirm_delete.html"
    success_url = reverse_lazy("chats:list")

    def remove(self) -> None:
        actions.delete_chat(self.object, self.user)
