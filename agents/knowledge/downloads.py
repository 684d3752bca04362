from posixpath import basename

from django.core.files.storage import default_storage
from django.http import Http404, HttpResponse
from django.utils.http import content_disposition_header

from agents.knowledge.models import Edition


def download(edition: Edition | None) -> HttpResponse:
    """The file as it was put in, and never as a page or a script of ours."""
    if edition is None or not default_storage.exists(edition.stored_as):
        raise Http404("The file is not stored.")
    headers = {
        "Content-Type": "application/octet-stream",
        "Content-Disposition": content_disposition_header(as_attachment=True, filename=basename(edition.document.path)),
        "Content-Security-Policy": "default-src 'none'; sandbox",
        "Cache-Control": "private, no-store",
    }
    with default_storage.open(edition.stored_as) as file:
        return HttpResponse(file.read(), headers=headers)
