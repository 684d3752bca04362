"""Django's error pages, except that a full disk or an absent database is named."""

import sys

from django.conf import settings
from django.core.exceptions import RequestDataTooBig
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.views import defaults

from primer_site.core.api.errors import error_response, outage_behind

FOR_PROGRAMS = ("/api/", "/v1/", "/hooks/", "/metrics")


def server_error(request: HttpRequest) -> HttpResponse:
    return _outage_page(request, sys.exception()) or defaults.server_error(request)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    """Django takes a session that cannot be saved for the client's fault."""
    if isinstance(exception, RequestDataTooBig):
        most = settings.DATA_UPLOAD_MAX_MEMORY_SIZE // 2**20
        reason = f"A form may hold {most} MB of text. Where it takes a file, upload the text as one."
        return HttpResponse(render_to_string("400.html", {"reason": reason}), status=400)
    return _outage_page(request, exception) or defaults.bad_request(request, exception)


def _outage_page(request: HttpRequest, error: BaseException | None) -> HttpResponse | None:
    if not (outage := outage_behind(error)):
        return None
    if request.path.startswith(FOR_PROGRAMS):
        return error_response(*outage)
    status, _, detail = outage
    return HttpResponse(render_to_string("500.html", {"reason": detail}), status=status)
