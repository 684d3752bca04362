"""primer's own settings, read from the environment and checked. docs/configuration.md lists them."""

import os
import sys
from ipaddress import IPv4Network, IPv6Network, ip_network
from pathlib import Path
from urllib.parse import urlsplit

import platformdirs
from django.core.exceptions import ImproperlyConfigured

from primer_site.core.outbound import settings
from primer_site.core.secrecy import logs
from primer_site.data_dir import KEY_FILE, kept_secret_keys


def text(name: str, default: str = "") -> str:
    """An empty variable counts as unset. django-environ would read a secret that starts with $ as a reference."""
    return os.environ.get(name, "").strip() or default


def texts(name: str) -> list[str]:
    return [each.strip() for each in text(name).split(",") if each.strip()]


def number(name: str, default: int, least: int = 0) -> int:
    given = text(name, str(default))
    if not given.isdecimal() or int(given) < least:
        raise ImproperlyConfigured(f"{name} must be a whole number of {least} or more, and is {given}.")
    return int(given)


def choice(name: str, default: str, *choices: str) -> str:
    if (given := text(name, default).lower()) not in choices:
        raise ImproperlyConfigured(f"{name} must be one of {', '.join(choices)}, and is {given}.")
    return given


def address(name: str, *schemes: str) -> str:
    if (given := text(name)) and not given.startswith(tuple(f"{scheme}://" for scheme in schemes)):
        raise ImproperlyConfigured(f"{name} must start with {schemes[0]}://.")
    return given


def networks(name: str, *default: str) -> list[IPv4Network | IPv6Network]:
    if text(name).lower() == "none":
        return []
    try:
        return [ip_network(each, strict=False) for each in texts(name) or default]
    except ValueError as error:
        raise ImproperlyConfigured(f"{name} must look like 10.0.0.5,10.1.0.0/16, or be none: {error}.") from None


PRIMER_DATA_DIR = Path(text("PRIMER_DATA_DIR", platformdirs.user_data_dir("primer"))).expanduser().resolve()
PRIMER_DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)
PRIMER_REDIS_URL = address("PRIMER_REDIS_URL", "redis", "rediss")
PRIMER_PUBLIC_URL = address("PRIMER_PUBLIC_URL", "https", "http").rstrip("/")
if PRIMER_PUBLIC_URL and (urlsplit(PRIMER_PUBLIC_URL).path or not urlsplit(PRIMER_PUBLIC_URL).hostname):
    raise ImproperlyConfigured("PRIMER_PUBLIC_URL must look like https://primer.example.com, with no path.")
PRIMER_TRUSTED_PROXIES = networks("PRIMER_TRUSTED_PROXIES", "127.0.0.1", "::1")
PRIMER_TOOLSETS = texts("PRIMER_TOOLSETS")
PRIMER_MAX_INVOCATION_DEPTH = number("PRIMER_MAX_INVOCATION_DEPTH", 8)
PRIMER_MAX_RUNS_PER_TREE = number("PRIMER_MAX_RUNS_PER_TREE", 200)
PRIMER_WORKER_CAPACITY = number("PRIMER_WORKER_CAPACITY", 1200, least=1)
PRIMER_DRAIN_SECONDS = number("PRIMER_DRAIN_SECONDS", 25)
PRIMER_EXEC_MEMORY_MB = number("PRIMER_EXEC_MEMORY_MB", 1024, least=1)
PRIMER_WORKSPACE_QUOTA_MB = number("PRIMER_WORKSPACE_QUOTA_MB", 1024)
PRIMER_USER_QUOTA_MB = number("PRIMER_USER_QUOTA_MB", 5120)
PRIMER_RETENTION_DAYS = number("PRIMER_RETENTION_DAYS", 0)
PRIMER_RECORD_DAYS = min(number("PRIMER_RECORD_DAYS", 0), 36_500)
PRIMER_DIGEST_SECONDS = min(number("PRIMER_DIGEST_SECONDS", 900), 86_400)
PRIMER_METRICS_TOKEN = text("PRIMER_METRICS_TOKEN")
# Here, empty means none.
PRIMER_SEARCH_MODEL = os.environ.get("PRIMER_SEARCH_MODEL", "Xenova/all-MiniLM-L6-v2").strip()
PRIMER_LOG_FORMAT = choice("PRIMER_LOG_FORMAT", "text" if sys.stderr.isatty() else "json", "text", "json")
PRIMER_LOG_LEVEL = choice("PRIMER_LOG_LEVEL", "warning", "debug", "info", "warning", "error", "critical").upper()
DEBUG = text("PRIMER_DEBUG").lower() in ("1", "true", "yes", "on")

PRIMER_SECRET_KEY = text("PRIMER_SECRET_KEY")
if not (_keys := [PRIMER_SECRET_KEY] if PRIMER_SECRET_KEY else kept_secret_keys(PRIMER_DATA_DIR)):
    raise ImproperlyConfigured(f"{PRIMER_DATA_DIR / KEY_FILE} is empty. Put the key back, or remove the file.")
SECRET_KEY: str = _keys[0]
SECRET_KEY_FALLBACKS: list[str] = [key for key in (*_keys[1:], text("PRIMER_OLD_SECRET_KEY")) if key]

PRIMER_S3_BUCKET = text("PRIMER_S3_BUCKET")
PRIMER_S3_PREFIX = text("PRIMER_S3_PREFIX").strip("/")
PRIMER_S3_URL = address("PRIMER_S3_URL", "https", "http")
PRIMER_S3_REGION = text("PRIMER_S3_REGION")
PRIMER_S3_ACCESS_KEY = text("PRIMER_S3_ACCESS_KEY")
PRIMER_S3_SECRET_KEY = text("PRIMER_S3_SECRET_KEY")
if (PRIMER_S3_URL or PRIMER_S3_ACCESS_KEY) and not PRIMER_S3_BUCKET:
    raise ImproperlyConfigured("Set PRIMER_S3_BUCKET too, or none of the PRIMER_S3_ settings.")
if bool(PRIMER_S3_ACCESS_KEY) != bool(PRIMER_S3_SECRET_KEY):
    raise ImproperlyConfigured("Set both PRIMER_S3_ACCESS_KEY and PRIMER_S3_SECRET_KEY, or neither.")

PRIMER_OIDC_ISSUER = address("PRIMER_OIDC_ISSUER", "https", "http")
PRIMER_OIDC_CLIENT_ID = text("PRIMER_OIDC_CLIENT_ID")
if PRIMER_OIDC_ISSUER and not PRIMER_OIDC_CLIENT_ID:
    raise ImproperlyConfigured("PRIMER_OIDC_ISSUER is set, so set PRIMER_OIDC_CLIENT_ID too.")
PRIMER_OIDC_CLIENT_SECRET = text("PRIMER_OIDC_CLIENT_SECRET")
PRIMER_OIDC_SCOPES = text("PRIMER_OIDC_SCOPES", "openid profile email")
PRIMER_OIDC_ROLE_CLAIM = text("PRIMER_OIDC_ROLE_CLAIM", "groups")
PRIMER_OIDC_GROUPS_CLAIM = text("PRIMER_OIDC_GROUPS_CLAIM", "groups")
PRIMER_OIDC_LAPSE_DAYS = min(number("PRIMER_OIDC_LAPSE_DAYS", 30), 36_500)
PRIMER_OIDC_ROLES = {
    value.strip(): role.strip() for pair in texts("PRIMER_OIDC_ROLES") for value, _, role in [pair.rpartition("=")]
} or {"primer-admins": "admin", "primer-operators": "operator", "primer-members": "member"}
if "" in PRIMER_OIDC_ROLES or not set(PRIMER_OIDC_ROLES.values()) <= {"admin", "operator", "member"}:
    raise ImproperlyConfigured("PRIMER_OIDC_ROLES must look like platform=admin,support=operator,staff=member.")

settings.unify_environment(PRIMER_DATA_DIR)
logs.hide([SECRET_KEY, *SECRET_KEY_FALLBACKS, PRIMER_METRICS_TOKEN, PRIMER_OIDC_CLIENT_SECRET, PRIMER_S3_SECRET_KEY])
