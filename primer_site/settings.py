"""Django's settings, made from what `environment` has read."""

from datetime import timedelta
from pathlib import Path
from urllib.parse import urlsplit

import django_stubs_ext

from primer_site.core.secrecy import logs
from primer_site.environment import *  # noqa: F403
from primer_site.environment import (
    PRIMER_DATA_DIR,
    PRIMER_LOG_FORMAT,
    PRIMER_LOG_LEVEL,
    PRIMER_PUBLIC_URL,
    PRIMER_S3_BUCKET,
)
from primer_site.services import *  # noqa: F403

django_stubs_ext.monkeypatch()

# Addresses

ALLOWED_HOSTS = ["*"]
if PRIMER_PUBLIC_URL:
    public = urlsplit(PRIMER_PUBLIC_URL)
    ALLOWED_HOSTS = [str(public.hostname), "localhost", "127.0.0.1", "[::1]"]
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

# Application

INSTALLED_APPS = [
    "primer_site.core",
    "primer_site.core.groups",
    "toolsets",
    "toolsets.web",
    "toolsets.search",
    "agents.providers",
    "agents",
    "agents.runs",
    "agents.budgets",
    "agents.replays",
    "agents.record",
    "agents.knowledge",
    "agents.workspaces",
    "agents.skills",
    "agents.memory",
    "agents.message_search",
    "chats",
    "chats.bridges",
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
    "primer_site.core.web.content_security.content_security_policy",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "primer_site.core.accounts.lapsing.refuse_lapsed_logins",
    "primer_site.core.accounts.lockout.set_known_browser_cookie",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "primer_site.core.web.submit_once.SubmitOnce",
    "primer_site.core.api.idempotency.IdempotencyKeys",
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
            "builtins": ["primer_site.core.templatetags.submissions"],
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
STORAGES = {
    "default": {
        "BACKEND": "primer_site.core.files.storage.DataFolderStorage",
        "OPTIONS": {"location": PRIMER_DATA_DIR, "file_permissions_mode": 0o600, "directory_permissions_mode": 0o700},
    },
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
if PRIMER_S3_BUCKET:
    STORAGES["default"] = {"BACKEND": "primer_site.core.files.s3.BucketStorage"}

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
AXES_HANDLER = "primer_site.core.accounts.lockout.Handler"
AXES_CLIENT_IP_CALLABLE = "primer_site.core.accounts.lockout.client_address"
# Otherwise one address that keeps trying would reach the limit for all addresses.
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_RESET_ON_SUCCESS = True
AXES_LOCKOUT_TEMPLATE = "registration/locked_out.html"
KNOX_TOKEN_MODEL = "core.ApiToken"
REST_KNOX = {"AUTH_HEADER_PREFIX": "Bearer", "TOKEN_TTL": None, "TOKEN_MODEL": KNOX_TOKEN_MODEL}

# API

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "primer_site.core.accounts.tokens.TokenAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["primer_site.core.api.defaults.MayAccess"],
    "DEFAULT_PARSER_CLASSES": ["primer_site.core.api.defaults.BoundedJSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "primer_site.core.api.defaults.Negotiation",
    "DEFAULT_FILTER_BACKENDS": [
        "django_filters.rest_framework.DjangoFilterBackend",
        "primer_site.core.api.defaults.Search",
    ],
    "DEFAULT_PAGINATION_CLASS": "primer_site.core.api.defaults.Pages",
    "DEFAULT_SCHEMA_CLASS": "primer_site.core.api.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "drf_standardized_errors.handler.exception_handler",
}
DRF_STANDARDIZED_ERRORS = {"EXCEPTION_HANDLER_CLASS": "primer_site.core.api.errors.Handler"}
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
    # Without the stock hook, choices stay inline: many models have a `status` or a `kind` of their own.
    "POSTPROCESSING_HOOKS": ["primer_site.core.api.openapi.name_ids"],
}

# Logs

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "text": {"()": logs.Text, "fmt": "{asctime} {levelname} {name} {run}: {message}", "style": "{"},
        "json": {"()": logs.Json},
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": PRIMER_LOG_FORMAT}},
    "root": {"handlers": ["stderr"], "level": PRIMER_LOG_LEVEL},
    "loggers": {"django": {"handlers": []}, "django.request": {"level": "ERROR"}},
}
