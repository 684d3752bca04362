from datetime import timedelta

from agents.budgets import daily_usage
from agents.providers.embeddings import embedders_of
from primer_site.core.runtime.event_loop import submit
from tests.support.lab import ok


def calls_and_cost(admin):
    return [(row["calls"], row["cost"]) for row in ok(admin.api.get("usage/"))["results"]]


def test_each_call_counts_once_whether_it_is_added_up_deleted_or_priced_later(lab, admin, monkeypatch):
    chats = [lab.chat(admin) for _ in range(4)]
    for chat in chats[:2]:
        chat.say("Hello")
    with monkeypatch.context() as patch:
        patch.setattr(daily_usage, "SETTLED_AFTER", timedelta())
        daily_usage.add_settled_steps()
    assert daily_usage._last_step_added()
    for chat in chats[2:]:
        chat.say("Hello")
    assert calls_and_cost(admin) == [(4, None)]
    for chat in chats[1:3]:
        assert admin.api.delete(chat.path).status_code == 204
    admin.create("prices/", provider="lab", model="fake", input=0, output=10**6)
    assert calls_and_cost(admin) == [(4, 4)]


def test_requests_for_embeddings_are_counted(lab, admin):
    lab.model.embedder = lambda texts: [[1.0]] * len(texts)
    submit(embedders_of("small")["lab"].embed(["Some words to embed"])).result()
    (row,) = ok(admin.api.get("usage/"))["results"]
    assert (row["calls"], row["input_tokens"] > 0) == (1, True)
