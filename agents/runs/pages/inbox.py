"""The Inbox, its history, and one item's card."""

from datetime import timedelta
from typing import Any

from django.contrib import messages
from django.core.exceptions import BadRequest, PermissionDenied, ValidationError
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import timezone
from django_htmx.http import trigger_client_event

from agents.runs import limits
from agents.runs.inbox import bulk
from agents.runs.models import InboxItem, ItemKind, ItemStatus, ToolCall
from agents.runs.pages.arguments import with_marks
from agents.runs.pages.cards import items_for
from agents.runs.pages.forms import AnswerForm, BudgetDecisionForm, DecisionForm
from agents.runs.pages.server_forms import ServerForm
from agents.runs.state import provenance
from primer_site.core import access
from primer_site.core.errors import Refusal
from primer_site.core.text import storable
from primer_site.core.views import Filter, ListView, RoleRequired, go_to, is_htmx
from primer_site.core.web.submit_once import if_repeated

KIND = Filter("kind", "Kind", ItemKind.choices)
FORMS: dict[str, Any] = {ItemKind.QUESTION: AnswerForm, ItemKind.BUDGET: BudgetDecisionForm}


# The dropdowns offer what is found in this many of the items, so that they cost the same however many wait.
ITEMS_READ_FOR_FILTERS = 200
FILTERED_BY = {"tool": "tool", "agent": "run__agent_name", "requester": "owner__username"}


class Inbox(ListView):
    template_name = "runs/inbox.html"
    search_fields = ["search_text"]

    def get_queryset(self) -> QuerySet[InboxItem]:
        return items_for(self.user).filter(status=ItemStatus.OPEN).order_by("created_at")

    def get_filters(self) -> list[Filter]:
        has_bar = self.request.headers.get("HX-Target") != "results"
        found = list(self.get_queryset().values(*FILTERED_BY.values())[:ITEMS_READ_FOR_FILTERS]) if has_bar else []
        filters = []
        for name, lookup in FILTERED_BY.items():
            values = {storable(self.request.GET.get(name, "")), *(row[lookup] for row in found)} - {""}
            filters.append(Filter(name, name.title(), [(value, value) for value in sorted(values)], lookup))
        return [*filters, KIND]


class DecideMany(RoleRequired):
    def post(self, request: HttpRequest) -> HttpResponse:
        decision, ids = request.POST.get("decision"), request.POST.getlist("items")
        if decision not in ("approve", "reject") or len(ids) > limits.MAX_DECIDED_AT_ONCE:
            raise BadRequest(f"Approve or reject at most {limits.MAX_DECIDED_AT_ONCE} items.")
        reason = storable(request.POST.get("reason", ""))
        outcomes = bulk.decide_many(map(storable, ids), self.user, decision == "approve", reason)
        shown = render(request, "runs/cards/outcomes.html", {"outcomes": outcomes})
        return if_repeated(shown, go_to(request, reverse("runs:inbox")))


class History(ListView):
    template_name = "runs/history.html"
    search_fields = [*Inbox.search_fields, "decided_by", "reason"]

    def get_queryset(self) -> QuerySet[InboxItem]:
        return items_for(self.user).exclude(status=ItemStatus.OPEN).order_by("-created_at")

    def get_filters(self) -> list[Filter]:
        return [
            Filter("status", "Outcome", [pair for pair in ItemStatus.choices if pair[0] != ItemStatus.OPEN]),
            KIND,
            Filter("by", "Decided by", [(self.user.username, "Me")], lookup="decided_by"),
            Filter("days", "Asked", [(1, "In the last day"), (7, "In the last week"), (30, "In the last 30 days")]),
        ]

    def narrow(self, rows: Any, dropdown: Filter, value: Any) -> Any:
        if dropdown.name == "days":
            return rows.filter(created_at__gte=timezone.now() - timedelta(days=value))
        return super().narrow(rows, dropdown, value)


class ItemCard(RoleRequired):
    """The card alone for HTMX, and a page around it otherwise. Its forms post to the same address."""

    def get(self, request: HttpRequest, pk: str) -> HttpResponse:
        return self.show(self.find(pk))

    def post(self, request: HttpRequest, pk: str) -> HttpResponse:
        item = self.find(pk)
        access.require(self.user, access.DECIDE, item)
        form: Any = ServerForm(request.POST, item) if item.form else FORMS.get(item.kind, DecisionForm)(request.POST)
        try:
            if form.is_valid():
                pk = form.settle(item, self.user).pk
        except ValidationError as error:
            form.add_error(None, error.messages)
        except (Refusal, PermissionDenied) as refusal:
            form.add_error(None, str(refusal))
        item = self.find(pk)
        if not form.errors:
            return if_repeated(self.show(item), redirect(item)) if is_htmx(request) else redirect(item)
        # A server's form shows each field's own error beside it.
        shown = [form.non_field_errors()] if item.form else form.errors.values()
        problem = " ".join(str(text) for errors in shown for text in errors)
        return self.show(item, problem=problem, typed=request.POST) if item.is_open else self.too_late(item, problem)

    def find(self, pk: str) -> InboxItem:
        return get_object_or_404(items_for(self.user), pk=pk)

    def show(self, item: InboxItem, **context: Any) -> HttpResponse:
        template = "runs/item.html#card" if is_htmx(self.request) else "runs/item.html"
        return render(self.request, template, {"item": item, **context})

    def too_late(self, item: InboxItem, problem: str) -> HttpResponse:
        if not is_htmx(self.request):
            messages.error(self.request, problem)
            return redirect(item)
        # Aimed at the body, since news of the other decision may already have taken the card off the page.
        return trigger_client_event(self.show(item), "toast", {"text": problem, "level": "error", "target": "body"})


class GuardSource(RoleRequired):
    """A result that a guard's card points to, with the unnamed values marked in it."""

    def get(self, request: HttpRequest, pk: str, call: str) -> HttpResponse:
        item = access.find(InboxItem, self.user, pk=pk, guard__isnull=False)
        source = access.find(ToolCall, self.user, pk=call, run__home=item.run.home_id)
        values = [provenance.searchable(value) for value in item.guard["values"]]
        text = source.result[: limits.MAX_RESULT_FOR_MODEL]
        return render(request, "runs/cards/source.html", {"result": with_marks(text, values)})
