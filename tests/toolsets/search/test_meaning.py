import json
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from aiohttp import web

from tests.support.lab import ok
from tests.support.model_server import call, play
from tests.support.searching import found, search
from tests.support.waiting import eventually
from toolsets.search import tasks, vectors
from toolsets.search.finder import finder
from toolsets.search.models import Vector

LOCKED_OUT = "I can't log in"
TOPICS = [("log in", "password"), ("package", "parcel")]
EXAMPLE = Path(__file__).parents[3] / "examples/search"


def by_topic(texts):
    about = [[any(word in text for word in topic) for topic in TOPICS] for text in texts]
    return [[*map(float, topics), float(not any(topics))] for topics in about]


@pytest.fixture
def embedded(lab, desks, admin):
    """The texts that the provider's model has been sent."""
    texts = []
    lab.model.embedder = lambda more: texts.extend(more) or by_topic(more)
    ok(admin.api.put("search/settings/", json={"provider": "lab", "model": "vectors"}))
    return texts


def test_a_providers_model_finds_by_meaning_and_keywords_still_count(embedded, member):
    assert found(member, LOCKED_OUT) == ["account-help"]
    assert found(member, "package delays") == ["shipping"]
    assert found(member, "log in delays") == ["account-help", "shipping"]
    assert search(member, LOCKED_OUT)["note"] == ""


def test_a_text_is_embedded_once_across_edits_and_restarts(embedded, operator):
    search(operator, "first")
    stored = Vector.objects.count()
    embedded.clear()
    finder.vectors = None
    operator.api.patch("agents/shipping/", json={"description": "Finds a lost password"})

    assert found(operator, LOCKED_OUT) == ["account-help", "shipping"]
    assert embedded == ["search", "shipping: Finds a lost password", LOCKED_OUT]
    assert Vector.objects.count() == stored


def test_keywords_work_until_the_model_is_ready(lab, embedded, member, monkeypatch):
    monkeypatch.setattr(tasks, "PATIENCE_SECONDS", 0)
    ready = threading.Event()
    lab.model.embedder = lambda texts: ready.wait(10) and by_topic(texts)

    answer = search(member, "password")
    ready.set()

    assert (answer["results"][0]["id"], "not ready yet" in answer["note"]) == ("account-help", True)
    eventually(lambda: found(member, LOCKED_OUT) == ["account-help"])


@pytest.mark.parametrize(
    ("embedder", "words"),
    [
        (lambda texts: web.json_response({"error": "Bad key sk-secret-1"}, status=401), "Bad key [key]"),
        (lambda texts: web.Response(text="<html>"), "not a list of embeddings"),
        (lambda texts: [], "a vector of numbers"),
        (lambda texts: [[0, 0]] * len(texts), "a vector of numbers"),
        (lambda texts: [[1] * len(text) for text in texts], "all of one size"),
    ],
)
def test_a_failing_model_leaves_keywords_tells_admins_why_and_is_tried_again(
    lab, embedded, admin, member, monkeypatch, embedder, words
):
    admin.api.patch("providers/lab/", json={"api_key": "sk-secret-1"})
    lab.model.embedder = embedder

    answer = search(member, "parcel")
    assert (answer["results"][0]["id"], "model failed" in answer["note"], answer["problem"]) == ("shipping", True, "")
    assert words in search(admin, "parcel")["problem"]

    lab.model.embedder = by_topic
    monkeypatch.setattr(vectors, "TRY_AGAIN_SECONDS", 0)
    assert found(member, LOCKED_OUT) == ["account-help"]


def test_vectors_are_made_anew_when_the_model_behind_a_name_changes_size(lab, embedded, member, monkeypatch):
    monkeypatch.setattr(vectors, "TRY_AGAIN_SECONDS", 0)
    search(member, "first")
    lab.model.embedder = lambda texts: [[0, *vector] for vector in by_topic(texts)]

    assert "failed" in search(member, LOCKED_OUT)["note"]
    assert found(member, LOCKED_OUT) == ["account-help"]


def test_only_an_admin_chooses_the_model_and_its_provider_cannot_be_deleted(admin, operator, model_server):
    models = [{"name": "m", "context_window": 8192}]
    admin.create("providers/", id="claude", kind="anthropic", api_key="unused", models=models)
    admin.create("providers/", id="spare", kind="openai_compatible", base_url=model_server.url, models=models)
    for choice, attr in [({"provider": "claude", "model": "m"}, "provider"), ({"provider": "spare"}, "model")]:
        assert ok(admin.api.put("search/settings/", json=choice), 400)["errors"][0]["attr"] == attr
    assert operator.api.put("search/settings/", json={}).status_code == 403

    assert admin.browser.post("/search/settings/", data={"provider": "spare", "model": "m"}).status_code == 302
    assert "search" in ok(admin.api.delete("providers/spare/"), 409)["errors"][0]["detail"]
    assert ok(admin.api.patch("search/settings/", json={"provider": ""}))["model"] == ""
    assert admin.api.delete("providers/spare/").status_code == 204


def test_a_folder_without_the_model_is_named(desks, admin, settings, tmp_path):
    settings.PRIMER_SEARCH_MODEL = str(tmp_path)

    eventually(lambda: f"Could not load {tmp_path}" in search(admin, "parcel")["problem"], 30)


def test_starting_loads_no_library_that_only_one_feature_needs():
    code = "import django, sys; django.setup(); import primer_site.urls; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()

    assert "toolsets.search.api" in loaded
    for_search = {"numpy", "onnxruntime", "tokenizers", "huggingface_hub"}
    assert {*for_search, "litellm", "boto3", "botocore", "slack_sdk", "opentelemetry", "mcp"} & set(loaded) == set()


@pytest.mark.model
def test_the_example_finds_its_specialist_with_the_built_in_model(lab, operator, settings):
    settings.PRIMER_SEARCH_MODEL = "Xenova/all-MiniLM-L6-v2"
    lab.agent("shipping", [], description="Tracks parcels and explains delays")
    for file in EXAMPLE.iterdir():
        operator.create("agents/", **json.loads(file.read_text()) | {"provider": "lab", "model": "fake"})
    eventually(lambda: not search(operator, "warm up")["note"], 100)

    run = lab.chat(operator, "front-desk").say(play(call("system__search", query=LOCKED_OUT), {"echo": True}))

    assert json.loads(run["output"])["results"][0]["id"] == "account-help"
    assert found(operator, "where is my package", kind="agent")[0] == "shipping"
