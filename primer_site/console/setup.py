"""The one-time link that creates the first admin."""

from typing import Any

from django.contrib.auth import login
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.crypto import constant_time_compare, salted_hmac
from django.utils.decorators import method_decorator
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.generic import FormView

from primer_site.core.accounts.forms import FirstAdminForm
from primer_site.core.accounts.users import active_admins, create_first_admin
from primer_site.core.errors import Conflict
from primer_site.core.models import AuditEntry, Role


def setup_link() -> str | None:
    """The link's path, or None once there is an admin."""
    return None if active_admins().exists() else reverse("console:setup", args=[_key()])


def _key() -> str:
    # Made from the secret key, so that every web process accepts the link that any of them printed.
    # The count keeps a used link closed, should single sign-on ever demote the last admin.
    admins_so_far = AuditEntry.objects.filter(kind="user", changes__role__1=Role.ADMIN.value).count()
    return salted_hmac("primer.setup", f"admin {admins_so_far}", algorithm="sha256").hexdigest()[:32]


@method_decorator([sensitive_post_parameters(), never_cache], name="dispatch")
class Setup(FormView):
    form_class = FirstAdminForm
    template_name = "console/setup.html"

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        if active_admins().exists() or not constant_time_compare(kwargs["key"], _key()):
            return self.closed()
        return super().dispatch(request, *args, **kwargs)

    def form_valid(self, form: FirstAdminForm) -> HttpResponse:
        try:
            admin = create_first_admin(form.instance, form.cleaned_data["password"])
        except Conflict:
            return self.closed()
        except ValidationError as error:
            form.add_error(None, error)
            return self.form_invalid(form)
        login(self.request, admin, "django.contrib.auth.backends.ModelBackend")
        return redirect("console:home")

    def closed(self) -> HttpResponse:
        return render(self.request, "console/setup_closed.html", status=404)
