"""The settings that differ between an embedded install and one that is scaled out."""

from typing import Any
from urllib.parse import urlsplit

import environ

from primer_site.core.secrecy import logs
from primer_site.environment import PRIMER_DATA_DIR, PRIMER_REDIS_URL, address

# Database

DATABASES: dict[str, dict[str, Any]] = {
    "default": environ.Env.db_url_config(url)
    if (url := address("PRIMER_DATABASE_URL", "postgres", "postgresql", "sqlite"))
    else {"ENGINE": "django.db.backends.sqlite3", "NAME": PRIMER_DATA_DIR / "primer.sqlite3"}
}
# Each process has a fixed number of database threads, and each thread keeps its connection.
DATABASES["default"] |= {"CONN_MAX_AGE": None, "CONN_HEALTH_CHECKS": True}
if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    DATABASES["default"]["ENGINE"] = "primer_site.core.db.sqlite3"
    pragmas = "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL"
    options = {"transaction_mode": "IMMEDIATE", "timeout": 20, "init_command": pragmas}
else:
    options = {"connect_timeout": 5, "prepare_threshold": 1}
DATABASES["default"]["OPTIONS"] = options | DATABASES["default"].get("OPTIONS", {})
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

# Queue and news

# On the stock queue, a worker would take and drop the tasks of any other Celery app on the same Redis.
CELERY_TASK_DEFAULT_QUEUE = "primer"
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
    # Left alone, kombu checks no certificate. Any ssl_ options in the URL take the place of this.
    CELERY_BROKER_USE_SSL = PRIMER_REDIS_URL.startswith("rediss:") and {"ssl_cert_reqs": "required"}
    # Redis's pub/sub ignores the database number, so installs on /0 and /1 would hear each other's news.
    prefix = f"primer{urlsplit(PRIMER_REDIS_URL).path.strip('/') or 0}"
    CHANNEL_LAYERS = {
        "default": {
            "BACKEND": "primer_site.core.patches.channel_layers.RedisLayer",
            "CONFIG": {"host": {"address": PRIMER_REDIS_URL, "socket_connect_timeout": 2}, "prefix": prefix},
        }
    }
else:
    CELERY_BROKER_URL = "memory://localhost"
    CELERY_BROKER_TRANSPORT = "primer_site.core.patches.kombu_memory:Transport"
    CHANNEL_LAYERS = {
        "default": {
            "BACKEND": "primer_site.core.patches.channel_layers.MemoryLayer",
            "CONFIG": {"capacity": 100_000, "expiry": 3600, "group_expiry": 10**9},
        }
    }

logs.hide([DATABASES["default"].get("PASSWORD"), urlsplit(PRIMER_REDIS_URL).password])
