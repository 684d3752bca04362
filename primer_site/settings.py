"""Every setting comes from the environment. docs/configuration.md lists them."""

import sys
from datetime import timedelta
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import django_stubs_ext
import environ
import platformdirs
from django.core.exceptions import ImproperlyConfigured

from primer_site.core import logs
from primer_site.data_dir import KEY_FILE, kept_secret_keys

django_stubs_ext.monkeypatch()
env = environ.Env()

PRIMER_DATA_DIR = Path(env.str("PRIMER_DATA_DIR", "") or platformdirs.user_data_dir("primer")).expanduser().resolve()
PRIMER_DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)
PRIMER_REDIS_URL = env.str("PRIMER_REDIS_URL", "")
PRIMER_PUBLIC_URL = env.str("PRIMER_PUBLIC_URL", "").strip().rstrip("/")
PRIMER_TOOLSETS = [path.strip() for path in env.list("PRIMER_TOOLSETS", default=[]) if path.strip()]
PRIMER_MAX_INVOCATION_DEPTH = env.int("PRIMER_MAX_INVOCATION_DEPTH", 8)
PRIMER_MAX_RUNS_PER_TREE = env.int("PRIMER_MAX_RUNS_PER_TREE", 200)
PRIMER_WORKER_CAPACITY = env.int("PRIMER_WORKER_CAPACITY", 1200)
PRIMER_EXEC_MEMORY_MB = env.int("PRIMER_EXEC_MEMORY_MB", 1024)
PRIMER_RETENTION_DAYS = max(env.int("PRIMER_RETENTION_DAYS", 0), 0)
PRIMER_METRICS_TOKEN = env.str("PRIMER_METRICS_TOKEN", "")
PRIMER_SEARCH_MODEL = env.str("PRIMER_SEARCH_MODEL", "Xenova/all-MiniLM-L6-v2").strip()
PRIMER_DRAIN_SECONDS = env.int("PRIMER_DRAIN_SECONDS", 25)

PRIMER_SECRET_KEY = env.str("PRIMER_SECRET_KEY", "").strip()
if not (secret_keys := [PRIMER_SECRET_KEY] if PRIMER_SECRET_KEY else kept_secret_keys(PRIMER_DATA_DIR)):
    raise ImproperlyConfigured(f"{PRIMER_DATA_DIR / KEY_FILE} is empty. Put the key back, or remove the file.")
SECRET_KEY: str = secret_keys[0]
SECRET_KEY_FALLBACKS: list[str] = secret_keys[1:] + env.str("PRIMER_OLD_SECRET_KEY", "").split()
DEBUG = env.bool("PRIMER_DEBUG", False)

# Addresses

ALLOWED_HOSTS = ["*"]
if PRIMER_PUBLIC_URL:
    public = urlsplit(PRIMER_PUBLIC_URL)
    if public.scheme not in ("http", "https") or not public.hostname or public.path:
        raise ImproperlyConfigured("PRIMER_PUBLIC_URL must look like https://primer.example.com, with no path.")
    ALLOWED_HOSTS = [public.hostname, "localhost", "127.0.0.1", "[::1]"]
    CSRF_TRUSTED_ORIGINS = [PRIMER_PUBLIC_URL]
    if public.scheme == "https":
        SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
        SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
        SECURE_SSL_REDIRECT, SECURE_HSTS_SECONDS = True, 365 * 24 * 3600
        SECURE_SSL_HOST = public.netloc
        # Programs on the same host reach a process directly, and a redirect would turn their POST into a GET.
        SECURE_REDIRECT_EXEMPT = [r"^(healthz|metrics|mcp|api|v1|hooks)(/|$)"]
        # HSTS for subdomains and its preload list bind other hosts too, so they are the domain owner's to choose.
        SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]

# Database

DATABASES: dict[str, dict[str, Any]] = {
    "default": env.db_url_config(url)
    if (url := env.str("PRIMER_DATABASE_URL", ""))
    else {"ENGINE": "django.db.backends.sqlite3", "NAME": PRIMER_DATA_DIR / "primer.sqlite3"}
}
# Each process has a fixed number of database threads, and each thread keeps its connection.
DATABASES["default"] |= {"CONN_MAX_AGE": None, "CONN_HEALTH_CHECKS": True}
DATABASES["default"]["OPTIONS"] = (
    {"transaction_mode": "IMMEDIATE", "timeout": 20, "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL"}
    if DATABASES["default"]["ENGINE"].endswith("sqlite3")
    # A worker that froze inside a transaction must not keep its locks from the sweep.
    else {"connect_timeout": 5, "options": "-c idle_in_transaction_session_timeout=5000", "prepare_threshold": 1}
) | DATABASES["default"].get("OPTIONS", {})
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

# Queue and news

CELERY_TASK_IGNORE_RESULT = True
CELERY_TASK_PUBLISH_RETRY = False
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_PREFETCH_MULTIPLIER = 1
CELERY_WORKER_ENABLE_PREFETCH_COUNT_REDUCTION = False
CELERY_WORKER_CANCEL_LONG_RUNNING_TASKS_ON_CONNECTION_LOSS = False
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = True
CHANNEL_LAYERS: dict[str, dict[str, Any]]
if PRIMER_REDIS_URL:
    CELERY_BROKER_URL = PRIMER_REDIS_URL
    # The sweep makes up for a lost task, so the broker need neither track nor retry one.
    CELERY_BROKER_TRANSPORT_OPTIONS = {"ack_emulation": False, "max_retries": 0, "socket_connect_timeout": 2}
    CHANNEL_LAYERS = {
        "default": {
            "BACKEND": "channels_redis.pubsub.RedisPubSubChannelLayer",
            "CONFIG": {"hosts": [{"address": PRIMER_REDIS_URL, "socket_connect_timeout": 2}], "prefix": "primer"},
        }
    }
else:
    CELERY_BROKER_URL = "memory://localhost"
    CELERY_BROKER_TRANSPORT = "primer_site.core.memory_broker:Transport"
    CHANNEL_LAYERS = {
        "default": {
            "BACKEND": "channels.layers.InMemoryChannelLayer",
            "CONFIG": {"capacity": 100_000, "expiry": 3600, "group_expiry": 10**9},
        }
    }

# Application

INSTALLED_APPS = [
    "primer_site.core",
    "toolsets",
    "toolsets.web",
    "toolsets.search",
    "agents.providers",
    "agents",
    "agents.runs",
    "agents.budgets",
    "agents.replays",
    "chats",
    "chats.bridges",
    "sessions.workspaces",
    "sessions.graphs",
    "sessions",
    "sessions.triggers",
    "primer_site.harnesses",
    "primer_site.console",
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "axes",
    "django_filters",
    "django_htmx",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "drf_standardized_errors",
    "knox",
    "rest_framework",
    "template_partials",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "primer_site.core.csp.content_security_policy",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "primer_site.urls"
ASGI_APPLICATION = "primer_site.asgi.application"
TIME_ZONE = "UTC"
USE_I18N = False
DATA_UPLOAD_MAX_MEMORY_SIZE = 4 * 2**20
DATA_UPLOAD_MAX_NUMBER_FIELDS = 10_000

# A wheel carries templates/ and static/ inside the package. A checkout has them beside it.
PACKAGE_DIR = Path(__file__).resolve().parent
ASSETS_DIR = PACKAGE_DIR if (PACKAGE_DIR / "templates").is_dir() else PACKAGE_DIR.parent
FORM_RENDERER = "django.forms.renderers.TemplatesSetting"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "primer_site.core.navigation.navigation",
            ],
        },
    }
]
STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSETS_DIR / "static"]
WHITENOISE_USE_FINDERS = True

# Accounts

AUTH_USER_MODEL = "core.User"
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
LOGIN_URL = LOGOUT_REDIRECT_URL = "accounts:login"
LOGIN_REDIRECT_URL = "console:home"
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_RESET_ON_SUCCESS = True
AXES_LOCKOUT_TEMPLATE = "registration/locked_out.html"
PRIMER_OIDC_ISSUER = env.str("PRIMER_OIDC_ISSUER", "").strip()
PRIMER_OIDC_CLIENT_ID = env.str("PRIMER_OIDC_CLIENT_ID") if PRIMER_OIDC_ISSUER else ""
PRIMER_OIDC_CLIENT_SECRET = env.str("PRIMER_OIDC_CLIENT_SECRET", "")
PRIMER_OIDC_SCOPES = env.str("PRIMER_OIDC_SCOPES", "openid profile email")
PRIMER_OIDC_ROLE_CLAIM = env.str("PRIMER_OIDC_ROLE_CLAIM", "groups")
PRIMER_OIDC_ROLES = {
    value.strip(): role.strip()
    for pair in env.list("PRIMER_OIDC_ROLES", default=[])
    for value, _, role in [pair.rpartition("=")]
} or {"primer-admins": "admin", "primer-operators": "operator", "primer-members": "member"}
if "" in PRIMER_OIDC_ROLES or not set(PRIMER_OIDC_ROLES.values()) <= {"admin", "operator", "member"}:
    raise ImproperlyConfigured("PRIMER_OIDC_ROLES must look like platform=admin,support=operator,staff=member.")
KNOX_TOKEN_MODEL = "core.ApiToken"
REST_KNOX = {"AUTH_HEADER_PREFIX": "Bearer", "TOKEN_TTL": None, "TOKEN_MODEL": KNOX_TOKEN_MODEL}

# API

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "knox.auth.TokenAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["primer_site.core.api_defaults.HasRole"],
    "DEFAULT_PARSER_CLASSES": ["primer_site.core.api_defaults.BoundedJSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_FILTER_BACKENDS": [
        "django_filters.rest_framework.DjangoFilterBackend",
        "rest_framework.filters.SearchFilter",
    ],
    "DEFAULT_PAGINATION_CLASS": "primer_site.core.api_defaults.Pages",
    "DEFAULT_SCHEMA_CLASS": "primer_site.core.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "drf_standardized_errors.handler.exception_handler",
}
DRF_STANDARDIZED_ERRORS = {"EXCEPTION_HANDLER_CLASS": "primer_site.core.api_errors.Handler"}
SPECTACULAR_SETTINGS = {
    "TITLE": "primer",
    "DESCRIPTION": "Define agents, run them, and decide what they may do.",
    "VERSION": "1",
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "SERVE_INCLUDE_SCHEMA": False,
    "COMPONENT_SPLIT_REQUEST": True,
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    "SWAGGER_UI_SETTINGS": {"deepLinking": True, "validatorUrl": None},
    # Choices stay inline, since many models have a `status` or a `kind` of their own.
    "POSTPROCESSING_HOOKS": [],
}

# Logs

log_format = env.str("PRIMER_LOG_FORMAT", "") or ("text" if sys.stderr.isatty() else "json")
if log_format not in ("text", "json"):
    raise ImproperlyConfigured("PRIMER_LOG_FORMAT must be text or json.")
logs.hide([SECRET_KEY, *SECRET_KEY_FALLBACKS, PRIMER_METRICS_TOKEN, PRIMER_OIDC_CLIENT_SECRET])
logs.hide([DATABASES["default"].get("PASSWORD"), urlsplit(PRIMER_REDIS_URL).password])
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "text": {"()": logs.Text, "fmt": "{asctime} {levelname} {name} {run}: {message}", "style": "{"},
        "json": {"()": logs.Json},
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": log_format}},
    "root": {"handlers": ["stderr"], "level": env.str("PRIMER_LOG_LEVEL", "WARNING").upper()},
    "loggers": {"django": {"handlers": []}, "django.request": {"level": "ERROR"}},
}
