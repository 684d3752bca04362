from functools import cached_property
from posixpath import splitext
from typing import Any

from django.contrib import messages
from django.db.models import Exists, OuterRef, QuerySet
from django.forms import Form
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse_lazy
from django_htmx.http import HttpResponseClientRefresh

from agents.access import known_to
from agents.message_search.views import SearchedList
from agents.models import Agent
from agents.runs.access import ids_shared_with
from agents.runs.engine.lifecycle import compact_now
from agents.runs.models import Message, Transcript
from agents.runs.models.transcripts import HAS_READERS
from agents.runs.pages.actions import Action
from agents.workspaces.downloads import IMAGE_TYPES, download
from agents.workspaces.made_files import made_in
from agents.workspaces.models import Workspace
from chats import actions
from chats.access import own_chats, recent_chats
from chats.forks import versions
from chats.forks.made_calls import made_elsewhere
from chats.forms import DeleteVersionsForm, RenameForm
from chats.models import CHAT, Chat
from primer_site.core import access
from primer_site.core.api.base import user_of
from primer_site.core.errors import Conflict
from primer_site.core.files.downloads import ANY_BYTES
from primer_site.core.models import User
from primer_site.core.paging import page_of
from primer_site.core.text import storable
from primer_site.core.views import DeleteView, FormView, ListView, RoleRequired, go_to, is_htmx

RECENT_CHATS = 30
AGENTS_IN_DROPDOWN = 50
CALLS_SHOWN = 50


def chosen_agent(request: HttpRequest) -> Agent:
    if agent := known_to(Agent, user_of(request)).filter(id=storable(request.POST.get("agent", ""))).first():
        return agent
    raise Conflict("There is no such agent. It may have been deleted.")


class OwnChat(RoleRequired):
    """A reader of a shared chat gets a 403."""

    @cached_property
    def chat(self) -> Chat:
        return access.find(Chat.objects.select_related("transcript"), self.user, access.CHANGE, pk=self.kwargs["pk"])


class ChatSection(SearchedList):
    template_name = "chats/list.html"
    transcript_kind = CHAT
    search_fields = ["title"]


class ChatList(ChatSection):
    def get_queryset(self) -> QuerySet[Chat]:
        """A search also finds archived chats, and words that only an earlier version has."""
        return own_chats(self.user) if self.search_text else recent_chats(self.user).filter(pinned=False)

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        context = super().get_context_data(**kwargs)
        rows = context["object_list"]
        if self.search_text:
            context["object_list"] = _one_of_each_family(rows)
        elif context["page"].number == 1:
            context["object_list"] = [*pinned_chats(self.user), *rows]
        return context


class ArchivedChats(ChatSection):
    def get_queryset(self) -> QuerySet[Chat]:
        return own_chats(self.user).newest_versions().filter(archived=True)


class ChatsSharedWithMe(ChatSection):
    def get_queryset(self) -> QuerySet[Chat]:
        shared = Chat.objects.by_activity().filter(pk__in=ids_shared_with(self.user, CHAT))
        return shared.select_related("transcript__owner")


class ChatsSharedByMe(ChatSection):
    def get_queryset(self) -> QuerySet[Chat]:
        return own_chats(self.user).filter(access.through("transcript", HAS_READERS))


def pinned_chats(user: User) -> list[Chat]:
    # In this form, and sorted here, so that the database starts from its index of the few that are pinned.
    is_recent = Exists(recent_chats(user).filter(pk=OuterRef("pk")))
    chats = Chat.objects.filter(is_recent, pinned=True).select_related("transcript")
    return sorted(chats, key=lambda chat: chat.transcript.updated_at, reverse=True)


def _one_of_each_family(chats: list[Chat]) -> list[Chat]:
    first: dict[str, Chat] = {}
    for chat in chats:
        first.setdefault(chat.transcript.family or chat.pk, chat)
    return list(first.values())


class ChatDetail(RoleRequired):
    def get(self, request: HttpRequest, pk: str) -> HttpResponse:
        chat = access.find(Chat.objects.select_related("transcript__owner"), self.user, pk=pk)
        context: dict[str, Any] = {
            "chat": chat,
            "socket": f"/ws/v1/chats/{chat.pk}/",
            "pinned": pinned_chats(self.user),
            "recent": recent_chats(self.user).filter(pinned=False)[:RECENT_CHATS],
        }
        if access.may(self.user, access.CHANGE, chat.transcript):
            agent_ids = access.restrict(Agent, self.user, access.USE).order_by("id").values_list("id", flat=True)
            context |= {
                "is_own": True,
                "agents": page_of(agent_ids, "1", AGENTS_IN_DROPDOWN),
                "versions": versions.among_all(chat.transcript),
                "made_elsewhere": page_of(made_elsewhere(chat.transcript).reverse(), "1", CALLS_SHOWN),
            }
        return render(request, "chats/detail.html", context)


class MadeFile(RoleRequired):
    """A file that is shown under one of the chat's answers. Its readers get no other from its workspace."""

    def get(self, request: HttpRequest, pk: str) -> HttpResponseBase:
        home = access.find(Transcript, self.user, pk=pk, kind=CHAT)
        workspace, path = get_object_or_404(Workspace, pk=home.workspace_id), storable(request.GET.get("path", ""))
        turns = Message.objects.filter(transcript=home).exclude(run_id="").values_list("run_id", flat=True).distinct()
        for made in made_in(workspace, list(turns)).values():
            for file in made.for_readers:
                # A later write may have come from a version or a session that was not shared.
                if file.entry.path == path and not file.has_changed_since:
                    return download(workspace, path, IMAGE_TYPES.get(splitext(path)[1].lower(), ANY_BYTES))
        raise Http404("No answer of this chat has that file.")


class ChatFlags(OwnChat):
    """Pins or archives a chat, or undoes that, and leads back to the page that asked."""

    def post(self, request: HttpRequest, pk: str) -> HttpResponse:
        flags = {name: request.POST[name] == "true" for name in ("pinned", "archived") if name in request.POST}
        if flags:
            actions.set_flags(self.chat, **flags)
        if flags.get("archived"):
            messages.success(request, "The chat was archived.")
        return HttpResponseClientRefresh() if is_htmx(request) else redirect(self.chat)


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
        access.find(Chat, self.user, access.USE, pk=self.kwargs["pk"])
        return super().get_queryset()

    def act(self, row: Chat) -> None:
        actions.switch_agent(row, chosen_agent(self.request))


class ChatCompact(OwnChat, FormView):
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


class ChatRename(OwnChat, FormView):
    form_class = RenameForm
    title = "Rename this chat"
    success_message = "The chat was renamed."

    def get_initial(self) -> dict[str, Any]:
        return {"title": self.chat.title}

    def save(self, form: RenameForm) -> None:
        actions.rename(self.chat, form.cleaned_data["title"])

    def get_success_url(self) -> str:
        return self.request.htmx.current_url_abs_path or self.chat.get_absolute_url()  # type: ignore[attr-defined]


class ChatDelete(DeleteView):
    model = Chat
    template_name = "chats/confirm_delete.html"
    success_url = reverse_lazy("chats:list")

    def get_form(self, form_class: Any = None) -> Any:
        return DeleteVersionsForm(self.request.POST if self.request.method == "POST" else None)

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(versions=versions.among_all(self.object.transcript), **kwargs)

    def remove(self) -> None:
        delete = actions.delete_chat if self.request.POST.get("only_this") else actions.delete_all_versions
        delete(self.object, self.user)
