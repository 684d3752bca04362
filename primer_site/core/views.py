"""The generic pages of the console. docs/console.md shows how an app uses them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied, ValidationError
from django.db.models import Q
from django.forms import Form
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.utils.cache import patch_vary_headers
from django.utils.text import capfirst
from django.views import generic
from django_htmx.http import HttpResponseClientRedirect, HttpResponseClientRefresh

from primer_site.core import access
from primer_site.core.errors import Refusal, refusing_lost_references
from primer_site.core.models import Role, User
from primer_site.core.paging import page_of
from primer_site.core.text import MAX_SEARCH_LENGTH
from primer_site.core.web import submit_once


def is_htmx(request: HttpRequest) -> bool:
    return request.headers.get("HX-Request") == "true"


def go_to(request: HttpRequest, url: str) -> HttpResponse:
    """Send the whole window to `url`, whether or not the request came from a dialog."""
    return HttpResponseClientRedirect(url) if is_htmx(request) else redirect(url)


def public_url(request: HttpRequest, path: str) -> str:
    """The address to give to someone outside."""
    return (settings.PRIMER_PUBLIC_URL or request.build_absolute_uri("/").rstrip("/")) + path


class RoleRequired(generic.View):
    """Put first among a view's bases. Strangers go to the login page, and lesser roles get a 403."""

    role: str = Role.MEMBER

    @property
    def user(self) -> User:
        return cast(User, self.request.user)

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        if not request.user.is_authenticated:
            # Reloading sends the page behind the fragment to the login, which then leads back to it.
            return HttpResponseClientRefresh() if is_htmx(request) else redirect_to_login(request.get_full_path())
        if not self.user.has_role(self.role):
            raise PermissionDenied(f"This needs the {self.role} role, and yours is {self.user.role}.")
        response = super().dispatch(request, *args, **kwargs)
        patch_vary_headers(response, ["HX-Request"])
        return response


@dataclass(frozen=True)
class Filter:
    """A dropdown in the filter bar. `lookup` is the ORM lookup, where that differs from `name`."""

    name: str
    label: str
    choices: Iterable[tuple[Any, Any]]
    lookup: str = ""


class ListView(RoleRequired, generic.ListView):
    """A searched, filtered and paged list. Its template extends console/list.html."""

    search_fields: Sequence[str] = ()
    filters: Sequence[Filter] = ()
    page_size = 50

    @property
    def search_text(self) -> str:
        return self.request.GET.get("q", "").replace("\0", "").strip()[:MAX_SEARCH_LENGTH]

    def get_filters(self) -> Sequence[Filter]:
        return self.filters

    def search(self, rows: Any, text: str) -> Any:
        """Keep the rows in which each word is found in one of `search_fields`."""
        for word in text.split():
            rows = rows.filter(Q(*[(f"{name}__icontains", word) for name in self.search_fields], _connector=Q.OR))
        return rows

    def narrow(self, rows: Any, dropdown: Filter, value: Any) -> Any:
        return rows.filter(**{dropdown.lookup or dropdown.name: value})

    def matching_rows(self, filters: Sequence[Filter]) -> Any:
        rows = self.search(self.object_list, self.search_text) if self.search_text else self.object_list
        for dropdown in filters:
            if chosen := self.request.GET.get(dropdown.name):
                values = {str(value): value for value, _ in dropdown.choices}
                if chosen not in values:
                    return []
                rows = self.narrow(rows, dropdown, values[chosen])
        return rows

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        query = self.request.GET
        filters = [replace(dropdown, choices=list(dropdown.choices)) for dropdown in self.get_filters()]
        page = page_of(self.matching_rows(filters), query.get("page", ""), self.page_size)
        only_results = self.request.headers.get("HX-Target") == "results"
        return super().get_context_data(
            object_list=page.rows,
            page=page,
            dropdowns=[(dropdown, query.get(dropdown.name, "")) for dropdown in filters],
            is_filtered=bool(self.search_text) or any(query.get(dropdown.name) for dropdown in filters),
            frame="console/results.html" if only_results else "console/base.html",
            **kwargs,
        )


class Dialog(generic.base.ContextMixin, RoleRequired):
    """Shown in the dialog when a `data-dialog` link asks, and as a page of its own otherwise."""

    title = ""
    submit_label = "Save"

    def get_title(self) -> str:
        return self.title

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        frame = "console/dialog.html" if is_htmx(self.request) else "console/base.html"
        return super().get_context_data(frame=frame, title=self.get_title(), submit_label=self.submit_label, **kwargs)


class FormView(Dialog, generic.FormView):
    """A form that saves through its `commit(actor)`. Its template is, or extends, console/form.html."""

    template_name = "console/form.html"
    success_message = "Saved."
    object: Any = None

    def save(self, form: Any) -> Any:
        return form.commit(self.user)

    def get_success_message(self) -> str:
        return self.success_message

    def saved(self) -> HttpResponse:
        messages.success(self.request, self.get_success_message())
        return go_to(self.request, self.get_success_url())

    def form_valid(self, form: Any) -> HttpResponse:
        try:
            with refusing_lost_references():
                self.object = self.save(form)
        except ValidationError as error:
            form.add_error(None, error)
        except Refusal as refusal:
            form.add_error(None, refusal.detail)
        else:
            response = self.saved()
            if any(header in response for header in submit_once.REDIRECT_HEADERS):
                return response
            # Such as a new token, which is shown once.
            return submit_once.if_repeated(response, go_to(self.request, str(self.success_url or self.request.path)))
        return self.form_invalid(form)


class CreateView(FormView, generic.CreateView):
    submit_label = "Create"

    def get_title(self) -> str:
        return self.title or f"New {cast(Any, self.get_form_class())._meta.model._meta.verbose_name}"

    def get_success_message(self) -> str:
        return f"{_named(self.object)} was created."


class UpdateView(FormView, generic.UpdateView):
    # What the user must be allowed, if the model has access rules.
    needs = access.CHANGE

    def get_object(self, queryset: Any = None) -> Any:
        rows = self.get_queryset() if queryset is None else queryset
        if access.has_rules(rows.model):
            return access.find(rows, self.user, self.needs, pk=self.kwargs["pk"])
        return super().get_object(rows)

    def get_title(self) -> str:
        return self.title or f"Edit {self.object._meta.verbose_name} {self.object}"

    def get_success_message(self) -> str:
        return f"{_named(self.object)} was saved."


class DeleteView(UpdateView):
    """Asks first, then calls the row's `remove(actor)`. A Conflict's text is shown in the dialog."""

    template_name = "console/confirm_delete.html"
    submit_label = "Delete"

    def get_form(self, form_class: Any = None) -> Any:
        return Form(self.request.POST if self.request.method == "POST" else None)

    def get_title(self) -> str:
        return self.title or f"{self.submit_label} this {self.object._meta.verbose_name}?"

    def get_success_message(self) -> str:
        return self.success_message

    def remove(self) -> None:
        self.object.remove(self.user)

    def save(self, form: Any) -> Any:
        # Named first, since Django clears the id of a deleted row.
        self.success_message = f"{_named(self.object)} was {self.submit_label.lower()}d."
        self.remove()
        return self.object


def _named(row: Any) -> str:
    return f"{capfirst(row._meta.verbose_name)} “{row}”"
