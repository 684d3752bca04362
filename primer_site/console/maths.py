from django.http import HttpRequest, HttpResponse, JsonResponse

from primer_site.core.markdown import render_formula
from primer_site.core.views import RoleRequired

MAX_FORMULAS = 100


class Formulas(RoleRequired):
    """Sets the formulas of an answer that the browser renders. Each starts with "b" for a block or "i" for inline."""

    def post(self, request: HttpRequest) -> HttpResponse:
        formulas = request.POST.getlist("formula")
        if len(formulas) > MAX_FORMULAS:
            return HttpResponse(f"Send at most {MAX_FORMULAS} formulas at a time.", "text/plain", 400)
        return JsonResponse([render_formula(each[1:], each.startswith("b")) for each in formulas], safe=False)
