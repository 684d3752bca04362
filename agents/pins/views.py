from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django_htmx.http import HttpResponseClientRefresh

from agents.pins.changes import accept
from agents.validation import named
from primer_site.core.errors import Refusal
from primer_site.core.models import Role
from primer_site.core.text import storable
from primer_site.core.views import RoleRequired


class AcceptChange(RoleRequired):
    role = Role.OPERATOR

    def post(self, request: HttpRequest) -> HttpResponse:
        tool, fingerprint, agent = (storable(request.POST.get(name, "")) for name in ("tool", "fingerprint", "agent"))
        try:
            agents = accept(tool, fingerprint, self.user, agent)
        except Refusal as conflict:
            messages.error(request, str(conflict.detail))
        else:
            messages.success(request, f"The change of {tool} was accepted for {named(agents)}.")
        return HttpResponseClientRefresh()
