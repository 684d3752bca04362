from dataclasses import dataclass
from typing import Any

from django.contrib import messages
from django.db.models import Count, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import reverse_lazy
from django.utils.functional import cached_property

from agents.budgets import grants
from agents.budgets.forms import BudgetForm, PriceForm
from agents.budgets.meters import current_meters, up_to_date
from agents.budgets.models import Budget, Meter, Period, Price, Scope
from agents.budgets.prices import PriceList, Rate
from agents.providers.models import Provider
from agents.runs.models import ItemStatus
from primer_site.core import views
from primer_site.core.errors import Conflict
from primer_site.core.models import Role
from primer_site.core.text import storable


class BudgetList(views.ListView):
    role = Role.OPERATOR
    queryset = (
        Budget.objects.select_related("user")
        .annotate(parked=Count("meters__holds", filter=Q(meters__holds__item__status=ItemStatus.OPEN)))
        .order_by("id")
    )
    template_name = "budgets/list.html"
    search_fields = ["id", "description", "agent__id", "user__username"]
    filters = [views.Filter("scope", "Applies to", Scope.choices), views.Filter("period", "Period", Period.choices)]


class BudgetDetail(views.ListView):
    role = Role.OPERATOR
    template_name = "budgets/detail.html"
    search_fields = ["subject"]

    @cached_property
    def budget(self) -> Budget:
        return get_object_or_404(Budget.objects.select_related("user"), pk=self.kwargs["pk"])

    def get_queryset(self) -> QuerySet[Meter]:
        return current_meters(self.budget)

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        context = super().get_context_data(budget=self.budget, **kwargs)
        return context | {"object_list": up_to_date(context["object_list"])}


class TakeBack(views.RoleRequired):
    role = Role.OPERATOR

    def post(self, request: HttpRequest, pk: str) -> HttpResponse:
        budget = get_object_or_404(Budget, pk=pk)
        try:
            meter = grants.take_back(budget, storable(request.POST.get("subject", "")), self.user)
        except Conflict as conflict:
            messages.error(request, conflict.detail)
        else:
            messages.success(request, f"What was granted to {meter.subject} was taken back.")
        return views.go_to(request, budget.get_absolute_url())


class BudgetCreate(views.CreateView):
    role, model, form_class = Role.OPERATOR, Budget, BudgetForm
    initial = {"scope": Scope.TREE}


class BudgetEdit(views.UpdateView):
    role, model, form_class = Role.OPERATOR, Budget, BudgetForm


class BudgetDelete(views.DeleteView):
    role, model = Role.OPERATOR, Budget
    success_url = reverse_lazy("budgets:list")


@dataclass(frozen=True)
class PricedModel:
    provider: str
    model: str
    rate: Rate | None
    override: Price | None


class Prices(views.ListView):
    role = Role.OPERATOR
    template_name = "budgets/prices.html"

    def get_queryset(self) -> Any:
        prices = PriceList()
        listed = {(row.id, model) for row in Provider.objects.only("models") for model in row.model_names}
        return [
            PricedModel(*pair, prices.rate(*pair), prices.overrides.get(pair))
            for pair in sorted(listed | prices.overrides.keys())
        ]

    def search(self, rows: list[PricedModel], text: str) -> list[PricedModel]:
        words = text.lower().split()
        return [row for row in rows if all(word in f"{row.provider} {row.model}".lower() for word in words)]


class PriceCreate(views.CreateView):
    role, model, form_class = Role.ADMIN, Price, PriceForm
    title, submit_label = "Set a price", "Save"
    success_url = reverse_lazy("budgets:prices")

    def get_initial(self) -> dict[str, Any]:
        return {name: self.request.GET.get(name) for name in ("provider", "model")}


class PriceEdit(views.UpdateView):
    role, model, form_class = Role.ADMIN, Price, PriceForm
    title = "Edit the price"
    success_url = reverse_lazy("budgets:prices")


class PriceDelete(views.DeleteView):
    role, model = Role.ADMIN, Price
    success_url = reverse_lazy("budgets:prices")
