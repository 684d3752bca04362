from django.utils.http import content_disposition_header

ANY_BYTES = "application/octet-stream"


def download_headers(name: str, media_type: str = ANY_BYTES) -> dict[str, str]:
    """A download may hold what a user or an agent wrote, so no browser may take it for a page or script of ours."""
    return {
        "Content-Type": media_type,
        "Content-Disposition": str(content_disposition_header(as_attachment=True, filename=name)),
        "Content-Security-Policy": "default-src 'none'; sandbox",
        "Cache-Control": "private, no-store",
    }
