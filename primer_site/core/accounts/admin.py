from importlib import import_module
from typing import Any

from django.contrib import admin
from django.contrib.admin.forms import AdminAuthenticationForm
from django.contrib.auth.models import Group
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.html import format_html

from primer_site.core.accounts.forms import LoginForm, NewUserForm, UserForm
from primer_site.core.accounts.tokens import revoke_token
from primer_site.core.admin import ReadOnlyAdmin, RefusingAdmin
from primer_site.core.api.base import user_of
from primer_site.core.models import ApiToken, AuditEntry, User


def _change_password_in_console(request: HttpRequest, extra_context: Any = None) -> HttpResponse:
    return redirect("accounts:password")


class AdminLoginForm(AdminAuthenticationForm, LoginForm):
    pass


admin.site.login_form = AdminLoginForm
# Django's own page would leave no audit entry.
admin.site.password_change = _change_password_in_console  # type: ignore[method-assign,assignment]
# primer has groups of its own, and Django's would have no effect.
import_module("django.contrib.auth.admin")
admin.site.unregister(Group)


@admin.register(User)
class UserAdmin(RefusingAdmin):
    list_display = ["username", "role", "is_active", "last_login"]
    list_filter = ["role", "is_active"]
    search_fields = ["username"]

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **kwargs: Any) -> Any:
        return UserForm if obj else NewUserForm

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return ["username", "reset_password", "last_login", "date_joined"] if obj else []

    @admin.display(description="Password")
    def reset_password(self, user: User) -> str:
        return format_html('<a href="{}">Reset it</a>', reverse("accounts:reset-password", args=[user.pk]))

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def save_model(self, request: HttpRequest, obj: User, form: Any, change: bool) -> None:
        form.commit(user_of(request))


class ApiTokenAdmin(ReadOnlyAdmin):
    """Tokens are made by their owners. Deleting one here revokes it."""

    list_display = ["name", "user", "created", "expires_at", "last_used_at"]
    fields = ["name", "user", "agents", "created", "expires_at", "last_used_at"]
    list_filter = ["created"]
    search_fields = ["name", "user__username"]

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return True

    def delete_model(self, request: HttpRequest, obj: ApiToken) -> None:
        revoke_token(obj, user_of(request))

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[ApiToken]) -> None:
        for token in queryset:
            self.delete_model(request, token)


admin.site.register(ApiToken, ApiTokenAdmin)


@admin.register(AuditEntry)
class AuditEntryAdmin(ReadOnlyAdmin):
    list_display = ["at", "actor", "action", "kind", "object_id"]
    list_filter = ["kind", "action", "at"]
    search_fields = ["object_id", "actor", "changes"]
