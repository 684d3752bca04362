from collections.abc import Sequence
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.utils.functional import cached_property

from primer_site.console.usage.charts import charts_of
from primer_site.console.usage.export import as_csv
from primer_site.console.usage.report import DIMENSIONS, Group, Report, UsageQuery
from primer_site.core import views
from primer_site.core.models import Role


class Reporting(views.RoleRequired):
    @cached_property
    def query(self) -> UsageQuery:
        return UsageQuery(data=self.request.GET)

    @cached_property
    def problem(self) -> str:
        self.query.is_valid()
        return " ".join(f"{name.capitalize()}: {errors[0]}" for name, errors in self.query.errors.items())

    @cached_property
    def report(self) -> Report:
        """Of the usual span, if what was asked makes no sense."""
        search = {"q": self.request.GET.get("q", "")}
        return Report(self.user, UsageQuery().run_validation(search) if self.problem else self.query.validated_data)


class UsagePage(Reporting, views.ListView):
    template_name = "usage/page.html"

    def get_queryset(self) -> Any:
        return self.report.groups()

    def get_filters(self) -> Sequence[views.Filter]:
        names = ["agent", "model", "user", "group"] if self.user.has_role(Role.OPERATOR) else ["agent", "model"]
        found = [
            views.Filter(name, name.title(), [(key, key) for key in self.report.values_of(name)]) for name in names
        ]
        # There may be too many for a dropdown, so one is chosen by a link in its row.
        end_user = self.report.wanted.get("end_user")
        return [*found, views.Filter("end_user", "End user", [(end_user, end_user)])] if end_user else found

    def narrow(self, rows: Any, dropdown: views.Filter, value: Any) -> Any:
        return rows  # The report has applied the filters, so the totals, the charts and the export follow them.

    def search(self, rows: list[Group], text: str) -> list[Group]:
        return rows  # The report has applied the search too.

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        labels = {name: name.replace("_", " ") for name in DIMENSIONS}
        kwargs |= {"dimensions": labels.items(), "grouped_by": labels[self.report.by]}
        context = super().get_context_data(report=self.report, problem=self.problem, **kwargs)
        total, groups = self.report.total(), context["object_list"]
        columns = charts_of(groups, total)
        return context | {
            "total": total,
            "daily": charts_of(self.report.each_day(), total),
            "columns": columns,
            "object_list": list(zip(groups, zip(*(column.bars for column in columns), strict=True), strict=True)),
        }


class UsageExport(Reporting):
    def get(self, request: HttpRequest) -> HttpResponse:
        return HttpResponse(self.problem, "text/plain", status=400) if self.problem else as_csv(self.report)
