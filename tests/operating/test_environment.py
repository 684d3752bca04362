import os
import runpy

import pytest
from celery import Celery
from django.core.exceptions import ImproperlyConfigured

from primer_site import environment, services


@pytest.fixture
def read(monkeypatch, tmp_path):
    def with_variables(**variables):
        monkeypatch.setattr(os, "environ", {"PRIMER_DATA_DIR": str(tmp_path)} | variables)
        return runpy.run_path(environment.__file__)

    return with_variables


def test_a_key_is_taken_as_it_is_written(read):
    found = read(PRIMER_SECRET_KEY="$new key", PRIMER_OLD_SECRET_KEY="$old key")
    assert (found["SECRET_KEY"], found["SECRET_KEY_FALLBACKS"]) == ("$new key", ["$old key"])


def test_an_empty_variable_counts_as_unset(read):
    assert read(PRIMER_MAX_INVOCATION_DEPTH="")["PRIMER_MAX_INVOCATION_DEPTH"] == 8
    assert read(PRIMER_MAX_INVOCATION_DEPTH="3")["PRIMER_MAX_INVOCATION_DEPTH"] == 3


@pytest.fixture
def on_redis(monkeypatch):
    def settings_for(url):
        monkeypatch.setattr(environment, "PRIMER_REDIS_URL", url)
        return runpy.run_path(services.__file__)

    return settings_for


def test_installs_on_two_databases_of_one_redis_publish_under_different_names(on_redis):
    def prefix(path):
        return on_redis(f"redis://127.0.0.1{path}")["CHANNEL_LAYERS"]["default"]["CONFIG"]["prefix"]

    assert prefix("") == prefix("/0") != prefix("/1")


@pytest.mark.parametrize(("scheme", "tls"), [("redis", False), ("rediss", {"ssl_cert_reqs": "required"})])
def test_the_broker_checks_the_certificate_of_a_redis_behind_tls(on_redis, scheme, tls):
    app = Celery(set_as_current=False)
    app.config_from_object(on_redis(f"{scheme}://127.0.0.1"), namespace="CELERY")

    assert app.connection_for_read().ssl == tls


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("PRIMER_MAX_INVOCATION_DEPTH", "many"),
        ("PRIMER_WORKER_CAPACITY", "0"),
        ("PRIMER_LOG_LEVEL", "loud"),
        ("PRIMER_REDIS_URL", "localhost:6379"),
        ("PRIMER_PUBLIC_URL", "https://example.com/primer"),
        ("PRIMER_OIDC_ISSUER", "https://example.com"),
    ],
)
def test_a_wrong_value_is_refused_by_name(read, name, value):
    with pytest.raises(ImproperlyConfigured, match=name):
        read(**{name: value})
