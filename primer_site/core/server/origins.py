"""Checking the Origin header, for sockets and `/mcp`, which Django's middleware never sees."""

from ipaddress import ip_address
from urllib.parse import urlsplit

from django.conf import settings


def is_own_origin(origin: str, host: str) -> bool:
    """Whether it is the public URL, or names the same host as the request's Host header."""
    try:
        return origin == settings.PRIMER_PUBLIC_URL or urlsplit(origin).netloc.lower() == host.lower()
    except ValueError:
        return False


def may_be_dns_rebinding(origin: str) -> bool:
    """A stranger can point their own domain at this server, and then Origin and Host agree."""
    try:
        hostname = urlsplit(origin).hostname or ""
        if hostname not in ("localhost", urlsplit(settings.PRIMER_PUBLIC_URL).hostname):
            ip_address(hostname)
    except ValueError:
        return True
    return False
