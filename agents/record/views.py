from datetime import UTC, date, datetime, time
from typing import Any

from django.db.models import QuerySet
from django.views import generic

from agents.record.models import RecordedCall
from agents.runs.models import CallStatus, Run
from agents.runs.pages.arguments import fields_of
from primer_site.core import access, views
from primer_site.core.text import storable

# The dropdowns offer what is found in this many of the newest calls. A search finds the rest.
CALLS_READ_FOR_FILTERS = 2_000
FILTERED_BY = ("tool", "agent", "user", "end_user")


class RecordList(views.ListView):
    template_name = "record/list.html"
    search_fields = ["search_text"]

    def get_queryset(self) -> QuerySet[RecordedCall]:
        calls = access.restrict(RecordedCall, self.user).defer("search_text")
        for lookup in ("at__gte", "at__lt"):
            if day := _day(self.request.GET.get(lookup, "")):
                calls = calls.filter(**{lookup: datetime.combine(day, time(), UTC)})
        return calls

    def get_filters(self) -> list[views.Filter]:
        found = list(access.restrict(RecordedCall, self.user).values(*FILTERED_BY)[:CALLS_READ_FOR_FILTERS])
        filters = []
        for name in FILTERED_BY:
            values = {storable(self.request.GET.get(name, "")), *(row[name] for row in found)} - {""}
            if values or name != "end_user":
                label = name.replace("_", " ").capitalize()
                filters.append(views.Filter(name, label, [(value, value) for value in sorted(values)]))
        return [*filters, views.Filter("status", "Status", CallStatus.choices)]

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        context = super().get_context_data(**kwargs)
        return context | {"is_filtered": any(self.request.GET.values())}


def _day(text: str) -> date | None:
    try:
        return date.fromisoformat(text)
    except ValueError:
        return None


class RecordDetail(views.Dialog, generic.TemplateView):
    template_name = "record/detail.html"
    title = "Recorded call"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        call = access.find(RecordedCall, self.user, pk=kwargs["pk"])
        return super().get_context_data(
            call=call,
            fields=fields_of(call.arguments, (), {}),
            asked_fields=call.asked_arguments is not None and fields_of(call.asked_arguments, (), {}),
            run=access.restrict(Run, self.user).filter(pk=call.run).only("id").first(),
        )
