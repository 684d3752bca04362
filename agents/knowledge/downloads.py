from posixpath import basename

from django.core.files.storage import default_storage
from django.http import Http404, HttpResponse

from agents.knowledge.models import Edition
from primer_site.core.files.downloads import download_headers


def download(edition: Edition | None) -> HttpResponse:
    """The file as it was put in, and never as a page or a script of ours."""
    if edition is None or not default_storage.exists(edition.stored_as):
        raise Http404("The file is not stored.")
    headers = download_headers(basename(edition.document.path))
    with default_storage.open(edition.stored_as) as file:
        return HttpResponse(file.read(), headers=headers)
