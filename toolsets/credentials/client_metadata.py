"""primer's Client ID Metadata Document, by which an authorization server can know it without any registration."""

from django.conf import settings
from django.http import Http404, HttpRequest, JsonResponse
from django.urls import reverse
from django.views.decorators.http import require_safe


def document_url(toolset_id: str) -> str | None:
    """It is the client's id. Each toolset has its own, since each has its own redirect URI."""
    if not settings.PRIMER_PUBLIC_URL.startswith("https://"):
        return None
    return settings.PRIMER_PUBLIC_URL + reverse("toolsets:oauth_client", args=[toolset_id])


@require_safe
def document(request: HttpRequest, pk: str) -> JsonResponse:
    """Anyone may read it. It is the same for an id that no toolset has, and so gives none away."""
    if not (client_id := document_url(pk)):
        raise Http404
    return JsonResponse(
        {
            "client_id": client_id,
            "client_name": "primer",
            "client_uri": settings.PRIMER_PUBLIC_URL,
            "redirect_uris": [settings.PRIMER_PUBLIC_URL + reverse("toolsets:oauth_callback", args=[pk, "cimd"])],
            "grant_types": ["authorization_code", "refresh_token"],
            "response_types": ["code"],
            "token_endpoint_auth_method": "none",
        }
    )
