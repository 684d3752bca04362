import json
from functools import partial
from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse_lazy
from django.utils.functional import cached_property

from agents.message_search.views import SearchedList
from agents.runs.access import ids_shared_with, is_only_reader
from agents.runs.engine.lifecycle import delete_conversation
from agents.runs.models import Run
from agents.runs.pages.actions import Action
from agents.templatetags.agent_names import agent_name
from primer_site.core import access, views
from sessions import actions
from sessions.access import listed_for
from sessions.forms import TARGETS, ContinueForm, StartForm, initial_like, why_not_again
from sessions.graphs import drawing
from sessions.graphs.models import Walk
from sessions.models import SESSION, Outcome, Session, SessionStatus

RUNS_SHOWN = 20


class SessionList(SearchedList):
    transcript_kind = SESSION
    template_name = "sessions/list.html"
    search_fields = ["transcript__id", "agent", "graph", "trigger", "workspace__id"]

    def get_queryset(self) -> QuerySet[Session]:
        return listed_for(self.user).select_related("run", "owner").defer("run__output")

    def narrow(self, rows: Any, dropdown: views.Filter, value: Any) -> Any:
        if dropdown.name == "shared":
            return rows.filter(pk__in=ids_shared_with(self.user, SESSION))
        return super().narrow(rows, dropdown, value)

    def get_filters(self) -> list[views.Filter]:
        filters = [
            views.Filter("status", "Status", SessionStatus.choices),
            views.Filter("outcome", "Outcome", Outcome.choices),
            views.Filter("shared", "Whose", [("with-me", "Shared with me")]),
        ]
        columns = ("agent", "graph", "trigger")
        used = list(self.get_queryset().order_by().values(*columns).distinct())
        for name in columns:
            # A link may name one that has no session yet.
            names = sorted({*(row[name] for row in used), self.request.GET.get(name, "").replace("\0", "")} - {""})
            label = partial(agent_name, user=self.user) if name == "agent" else str
            if names or name in TARGETS:
                filters.append(views.Filter(name, name.title(), [(each, label(each)) for each in names]))
        return filters


class SessionStart(views.FormView):
    form_class = StartForm
    template_name = "sessions/start.html"
    title = "Start a session"
    submit_label = "Start"

    @cached_property
    def like(self) -> Session | None:
        """The session that Start another was pressed on."""
        return access.restrict(Session, self.user).filter(pk=self.request.GET.get("like", "")).first()

    @cached_property
    def why_not_again(self) -> str:
        return why_not_again(self.like, self.user) if self.like else ""

    def get_initial(self) -> dict[str, Any]:
        if self.like:
            return initial_like(self.like) | ({"target": ""} if self.why_not_again else {})
        query = self.request.GET
        target = next((f"{kind}:{query[kind]}" for kind in TARGETS if kind in query), None)
        return {"target": target, "workspace": query.get("workspace", ""), "repository": query.get("repository", "")}

    def get_form_kwargs(self) -> dict[str, Any]:
        return super().get_form_kwargs() | {"user": self.user}

    def saved(self) -> HttpResponse:
        return views.go_to(self.request, self.object.get_absolute_url())


class SessionPage(views.RoleRequired):
    @cached_property
    def session(self) -> Session:
        sessions = access.restrict(Session, self.user).select_related(
            "transcript", "run__version__agent", "owner", "workspace"
        )
        return get_object_or_404(sessions, pk=self.kwargs["pk"])

    @property
    def walks(self) -> QuerySet[Walk]:
        """The session's own graph, and those that were invoked or nested in it."""
        return Walk.objects.filter(run__home=self.session.pk, version__isnull=False).select_related("run", "version")

    @cached_property
    def walk(self) -> Walk | None:
        """The one that is drawn."""
        walks = self.walks.defer("input", "outputs", "run__output")
        if chosen := self.request.GET.get("walk", "").replace("\0", ""):
            return get_object_or_404(walks, pk=chosen)
        return walks.order_by("run__created_at" if self.session.graph else "-run__created_at").first()


class SessionDetail(SessionPage):
    """To a script it gives only the parts that change."""

    def get(self, request: HttpRequest, pk: str) -> HttpResponse:
        session, walk = self.session, self.walk
        roots = Run.objects.filter(transcript=pk).select_related("home").defer("output").order_by("created_at")
        runs = list(roots)
        context = {
            "session": session,
            "runs": runs[-RUNS_SHOWN:],
            "tokens_in": sum(run.input_tokens for run in runs),
            "tokens_out": sum(run.output_tokens for run in runs),
            "is_estimate": any(run.usage_estimated for run in runs),
            "version": self.walks.filter(pk=session.run_id).values_list("version__number", flat=True).first(),
            "walk": walk,
            "drawing": json.dumps(drawing.of_walk(walk, walk.version) if walk and walk.version else None),
            "invoked": self.walks.exclude(run__parent_call_id="").values_list("run", "run__label")[:RUNS_SHOWN],
            "socket": f"/ws/v1/sessions/{pk}/",
            "only_reads": is_only_reader(self.user, session.transcript),
        }
        return render(request, "sessions/changing.html" if views.is_htmx(request) else "sessions/detail.html", context)


class SessionContinue(views.FormView):
    form_class = ContinueForm
    title = "Continue this session"
    submit_label = "Continue"

    def get_form_kwargs(self) -> dict[str, Any]:
        self.session = access.find(Session, self.user, access.USE, pk=self.kwargs["pk"])
        return super().get_form_kwargs()

    def save(self, form: ContinueForm) -> None:
        actions.continue_session(self.session.pk, self.user, form.cleaned_data["content"])

    def saved(self) -> HttpResponse:
        return views.go_to(self.request, self.session.get_absolute_url())


class SessionAction(Action):
    model = Session
    verb = ""

    def act(self, row: Session) -> None:
        if self.verb == "cancel":
            actions.cancel(row)
        else:
            actions.pause(row, paused=self.verb == "pause")


class SessionDelete(views.DeleteView):
    template_name = "sessions/confirm_delete.html"
    model = Session
    success_url = reverse_lazy("sessions:list")

    def remove(self) -> None:
        delete_conversation(self.object.pk, self.user)
