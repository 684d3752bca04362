import os
import runpy

import pytest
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


def test_installs_on_two_databases_of_one_redis_publish_under_different_names(monkeypatch):
    def prefix(path):
        monkeypatch.setattr(environment, "PRIMER_REDIS_URL", f"redis://127.0.0.1{path}")
        return runpy.run_path(services.__file__)["CHANNEL_LAYERS"]["default"]["CONFIG"]["prefix"]

    assert prefix("") == prefix("/0") != prefix("/1")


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
