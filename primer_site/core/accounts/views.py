from collections.abc import Sequence
from typing import Any

from django.conf import settings
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth import views as auth_views
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse, reverse_lazy
from django.utils.cache import add_never_cache_headers
from django.utils.decorators import method_decorator
from django.utils.functional import cached_property
from django.views.decorators.debug import sensitive_post_parameters

from primer_site.core import access
from primer_site.core.accounts import forms, lockout
from primer_site.core.accounts.tokens import revoke_token
from primer_site.core.accounts.users import active_admins
from primer_site.core.fields import group_choices
from primer_site.core.models import ApiToken, AuditEntry, Role, User
from primer_site.core.views import CreateView, DeleteView, Filter, FormView, ListView, UpdateView, public_url

hides_passwords = method_decorator(sensitive_post_parameters(), name="dispatch")


class Login(auth_views.LoginView):
    form_class = forms.LoginForm
    redirect_authenticated_user = True

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        has_sso = bool(settings.PRIMER_OIDC_ISSUER)
        return super().get_context_data(has_admin=active_admins().exists(), has_sso=has_sso, **kwargs)


@hides_passwords
class ChangePassword(FormView):
    form_class: Any = forms.ChangePasswordForm
    title = submit_label = "Change password"
    success_url = reverse_lazy("console:home")
    success_message = "The password was changed, and other logins with the old one have ended."

    @cached_property
    def owner(self) -> User:
        return self.user

    def get_form_kwargs(self) -> dict[str, Any]:
        return super().get_form_kwargs() | {"instance": self.owner}

    def saved(self) -> HttpResponse:
        update_session_auth_hash(self.request, self.owner)
        if self.owner == self.user:
            lockout.remember_browser(self.request, self.owner)
        return super().saved()


class ResetPassword(ChangePassword):
    role = Role.ADMIN
    form_class = forms.ResetPasswordForm
    template_name = "accounts/reset_password.html"
    submit_label = "Reset password"
    success_url = reverse_lazy("accounts:users")

    @cached_property
    def owner(self) -> User:
        return get_object_or_404(User, pk=self.kwargs["pk"])

    def get_title(self) -> str:
        return f"Reset the password of {self.owner}"


class UserList(ListView):
    role = Role.ADMIN
    model = User
    template_name = "accounts/users.html"
    search_fields = ["username"]

    def get_filters(self) -> Sequence[Filter]:
        groups = group_choices()
        return [
            Filter("role", "Role", Role.choices),
            *([Filter("group", "Group", groups)] if groups else []),
            Filter("active", "Status", [(True, "Active"), (False, "Deactivated")], "is_active"),
        ]

    def narrow(self, rows: Any, dropdown: Filter, value: Any) -> Any:
        is_group = dropdown.name == "group"
        return rows.filter(group_ids__overlaps=[value]) if is_group else super().narrow(rows, dropdown, value)


@hides_passwords
class NewUser(CreateView):
    role = Role.ADMIN
    form_class = forms.NewUserForm
    success_url = reverse_lazy("accounts:users")


class EditUser(UpdateView):
    role = Role.ADMIN
    model = User
    form_class = forms.UserForm
    context_object_name = "account"  # Not `user`, which is whoever is signed in.

    def get_success_url(self) -> str:
        gave_up_admin = self.object == self.user and not self.object.has_role(Role.ADMIN)
        return reverse("console:home" if gave_up_admin else "accounts:users")


class TokenList(ListView):
    template_name = "accounts/tokens.html"
    search_fields = ["name", "user__username"]

    def get_queryset(self) -> QuerySet[ApiToken]:
        return access.restrict(ApiToken, self.user).select_related("user")


class NewToken(FormView):
    form_class = forms.TokenForm
    title = "New API token"
    submit_label = "Create"
    success_url = reverse_lazy("accounts:tokens")

    def get_form_kwargs(self) -> dict[str, Any]:
        return super().get_form_kwargs() | {"user": self.user}

    def saved(self) -> HttpResponse:
        # Shown in this response, since a redirect would have to keep the token somewhere on the way.
        example = f'curl -H "Authorization: Bearer $PRIMER_TOKEN" {public_url(self.request, "/api/v1/me/")}'
        context = self.get_context_data(token=self.object, example=example)
        response = render(self.request, "accounts/token_created.html", context)
        add_never_cache_headers(response)
        return response


class RevokeToken(DeleteView):
    template_name = "accounts/token_revoke.html"
    submit_label = "Revoke"
    success_url = reverse_lazy("accounts:tokens")

    def get_queryset(self) -> QuerySet[ApiToken]:
        return access.restrict(ApiToken, self.user).select_related("user")

    def remove(self) -> None:
        revoke_token(self.object, self.user)


class AuditLog(ListView):
    role = Role.ADMIN
    model = AuditEntry
    template_name = "accounts/audit.html"
    search_fields = ["object_id", "actor", "kind", "action", "changes"]

    def get_filters(self) -> Sequence[Filter]:
        return [
            Filter(
                name, label, AuditEntry.objects.exclude(**{name: ""}).order_by(name).values_list(name, name).distinct()
            )
            for name, label in [("kind", "Kind"), ("action", "Action"), ("actor", "User")]
        ]
