from typing import Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import reverse, reverse_lazy
from django.utils.functional import cached_property
from django.views import generic

from primer_site.core import views
from primer_site.core.files.downloads import download_headers
from primer_site.core.files.zips import zipped
from primer_site.core.models import Role
from primer_site.harnesses.exporting import export
from primer_site.harnesses.forms import ExportForm, InstallForm
from primer_site.harnesses.installing import Goal, Order, Plan
from primer_site.harnesses.kinds import KINDS, kind_of
from primer_site.harnesses.models import Harness
from primer_site.harnesses.recipes import RECIPES, Recipe
from primer_site.harnesses.tasks import once_carried_out
from primer_site.harnesses.wording import field_changes
from toolsets.catalog import matches


class HarnessList(views.ListView):
    role = Role.OPERATOR
    queryset = Harness.objects.defer("secrets")
    template_name = "harnesses/list.html"
    search_fields = ["id", "description", "source"]


class RecipeList(views.RoleRequired, generic.TemplateView):
    role = Role.ADMIN
    template_name = "harnesses/recipes.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        installed = Harness.objects.values_list("id", flat=True)
        return super().get_context_data(recipes=RECIPES.values(), installed=set(installed), **kwargs)


class HarnessDetail(views.ListView):
    """The harness, above the list of what it installed."""

    role = Role.OPERATOR
    template_name = "harnesses/detail.html"
    filters = [views.Filter("kind", "Kind", [(kind.name, kind.label) for kind in KINDS])]

    @cached_property
    def harness(self) -> Harness:
        return get_object_or_404(Harness, pk=self.kwargs["pk"])

    def get_queryset(self) -> Any:
        kinds = [(row, kind_of(row)) for row in self.harness.definitions()]
        return [(row, reverse(kind.page, args=[row.id]), kind.label) for row, kind in kinds]

    def search(self, rows: Any, text: str) -> Any:
        return [(row, *rest) for row, *rest in rows if matches(text, row.id, getattr(row, "description", ""))]

    def narrow(self, rows: Any, dropdown: views.Filter, value: Any) -> Any:
        return [(row, *rest) for row, *rest in rows if row.id_prefix == value]

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        parameters = self.harness.shown_parameters.items()
        return super().get_context_data(
            harness=self.harness, parameters=parameters, recipe=RECIPES.get(self.harness.source), **kwargs
        )


class Install(views.Dialog, generic.FormView):
    """Also syncs. The first submit previews, and the next applies what was shown."""

    role = Role.ADMIN
    form_class = InstallForm
    template_name = "harnesses/install.html"

    @cached_property
    def harness(self) -> Harness | None:
        return get_object_or_404(Harness, pk=self.kwargs["pk"]) if self.kwargs else None

    @cached_property
    def recipe(self) -> Recipe | None:
        return RECIPES.get(self.request.POST.get("source", ""))

    def get_title(self) -> str:
        if self.harness:
            return f"Sync {self.harness}"
        return f"Set up {self.recipe.title}" if self.recipe else "Install a harness"

    def get_initial(self) -> dict[str, Any]:
        return {name: getattr(self.harness, name, "") for name in InstallForm.Meta.fields}

    def form_valid(self, form: InstallForm) -> HttpResponse:
        order = Order(
            Goal.APPLY if form.cleaned_data["digest"] and not form.refusals else Goal.PREVIEW,
            id=self.harness.id if self.harness else "",
            is_sync=bool(self.harness),
            parameters=form.parameters(),
            user_id=self.user.pk,
            **{name: form.cleaned_data[name] for name in (*InstallForm.Meta.fields, "digest")},
        )

        def respond(plan: Plan) -> HttpResponse:
            if plan.applied:
                return views.go_to(self.request, reverse("harnesses:detail", args=[plan.id]))
            form.show(plan)
            context = self.get_context_data(
                form=form,
                plan=plan,
                changes=[(change, field_changes(change)) for change in plan.changes if change.action != "keep"],
                has_triggers=any(change.kind == "trigger" and change.action != "delete" for change in plan.changes),
                is_outdated=order.digest and plan.digest not in ("", order.digest),
            )
            return self.render_to_response(context).render()  # type: ignore[attr-defined]

        return once_carried_out(order, respond)


class Uninstall(views.DeleteView):
    role = Role.ADMIN
    model = Harness
    template_name = "harnesses/uninstall.html"
    submit_label = "Uninstall"
    success_url = reverse_lazy("harnesses:list")

    def save(self, form: Any) -> Any:
        self.success_message = f"The harness {self.object} was uninstalled."
        self.remove()
        return self.object


class Export(views.Dialog, generic.FormView):
    role = Role.ADMIN
    form_class = ExportForm
    template_name = "harnesses/export.html"
    title = "Export a harness"
    submit_label = "Download"

    def form_valid(self, form: ExportForm) -> HttpResponse:
        name = form.cleaned_data["id"]
        archive = zipped(name, export(name, form.chosen()))
        return HttpResponse(archive, headers=download_headers(f"{name}.zip", "application/zip"))
