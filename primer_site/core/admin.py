from collections import Counter
from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils.text import capfirst

from primer_site.core import audit
from primer_site.core.api.base import user_of
from primer_site.core.definitions.base import Definition, lock_for_deleting
from primer_site.core.errors import Conflict, words_of
from primer_site.core.forms import DefinitionForm
from primer_site.core.models import Job, Submission, Worker
from primer_site.core.text import storable

admin.site.site_header = admin.site.site_title = "primer admin"


class RefusingAdmin(admin.ModelAdmin):
    """Shows a refusal that comes only on saving: a managed row, the last admin, a change made in the same instant."""

    def changeform_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        try:
            return super().changeform_view(request, *args, **kwargs)
        except (Conflict, ValidationError) as error:
            self.message_user(request, words_of(error), messages.ERROR)
            return HttpResponseRedirect(request.path)


class DefinitionAdmin(RefusingAdmin):
    """Saves and deletes as the console does: validated, versioned and audited."""

    form: Any = DefinitionForm

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        locked = ["id", "managed_by", "created_at", "updated_at"] if obj else []
        return list(dict.fromkeys([*super().get_readonly_fields(request, obj), *locked]))

    def save_model(self, request: HttpRequest, obj: Definition, form: Any, change: bool) -> None:
        form.commit(user_of(request))

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        users = [name for obj in objs for name in obj.used_by()]
        users += [f"the harness {obj.managed_by}" for obj in objs if obj.managed_by]
        deleted = [each for obj in objs for each in (obj, *obj.deleted_with())]
        counts = Counter(each._meta.verbose_name_plural for each in deleted)
        return [capfirst(each.mention) for each in deleted], dict(counts), set(), users

    def delete_model(self, request: HttpRequest, obj: Definition) -> None:
        obj.remove(user_of(request))

    @transaction.atomic
    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> None:
        lock_for_deleting(queryset)
        for obj in queryset:
            self.delete_model(request, obj)


class ReadOnlyAdmin(admin.ModelAdmin):
    """For rows that only primer writes."""

    show_full_result_count = False

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


class ConversationAdmin(ReadOnlyAdmin):
    """For rows of people's private conversations. Opening one, or listing or searching them, is audited."""

    def render_change_form(self, request: HttpRequest, context: Any, *args: Any, **kwargs: Any) -> HttpResponse:
        self._audit(request, str(context["original"].pk), {"row": str(context["original"])[:200]})
        return super().render_change_form(request, context, *args, **kwargs)

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        self._audit(
            request, "list", {name: storable(value[:200]) for name, value in request.GET.items() if name.isprintable()}
        )
        return super().changelist_view(request, extra_context)

    def _audit(self, request: HttpRequest, what: str, facts: dict[str, str]) -> None:
        changes = {name: [None, value] for name, value in facts.items()}
        audit.record(user_of(request), "read", str(self.opts.model_name), what, changes)


@admin.register(Job)
class JobAdmin(ReadOnlyAdmin):
    list_display = ["id", "kind", "status", "user", "worker", "created_at"]
    list_filter = ["status", "kind"]
    search_fields = ["id", "kind", "error"]


@admin.register(Submission)
class SubmissionAdmin(ReadOnlyAdmin):
    list_display = ["digest", "status", "created_at"]
    list_filter = ["status"]
    search_fields = ["=digest"]
    ordering = ["-created_at"]


@admin.register(Worker)
class WorkerAdmin(ReadOnlyAdmin):
    list_display = ["id", "host", "pid", "started_at", "heartbeat_at"]
    list_filter = ["host"]
    search_fields = ["id", "host"]
