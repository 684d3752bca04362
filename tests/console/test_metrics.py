import threading

from prometheus_client.parser import text_string_to_metric_families

from tests.support.model_server import Reply, call, play
from tests.support.waiting import eventually


def scrape(person):
    response = person.api.get(f"{person.server}/metrics")
    assert response.status_code == 200, response.text
    return {
        (sample.name, *(value for name, value in sorted(sample.labels.items()) if name != "worker")): sample.value
        for family in text_string_to_metric_families(response.text)
        for sample in family.samples
    }


def test_metrics_need_their_own_token_or_an_admins(nobody, operator, settings):
    assert nobody.get("/metrics").status_code == 401
    assert nobody.get("/metrics", headers={"Authorization": "Bearer"}).status_code == 401
    assert operator.api.get(f"{operator.server}/metrics").status_code == 403
    settings.PRIMER_METRICS_TOKEN = "scraper"
    assert nobody.get("/metrics", headers={"Authorization": "Bearer scrape"}).status_code == 401
    assert nobody.get("/metrics", headers={"Authorization": "Bearer scraper"}).status_code == 200


def test_metrics_count_runs_tokens_and_times(lab, admin):
    lab.add_provider("metered", 100_000)
    lab.agent(provider="metered")
    lab.policy("wire")
    lab.chat(admin).say(play(call("bank__wire", amount=1)))
    lab.chat(admin).say(play(call("bank__pay", amount=1), {"text": "Paid.", "output_tokens": 7}))

    eventually(lambda: scrape(admin).get(("primer_tokens_total", "output", "metered")) == 9)
    read = scrape(admin)
    assert [read["primer_runs", status] for status in ("completed", "parked", "waiting")] == [1, 1, 0]
    assert read["primer_live_workers",] == read["primer_open_inbox_items",] == 1
    assert read["primer_tool_seconds_count",] >= 1
    assert read["primer_first_token_seconds_count",] >= 1


def test_the_workers_page_shows_what_each_worker_holds(lab, admin, operator):
    lab.model.will(Reply("One two", hold=(hold := threading.Event())))
    lab.chat(admin).send("Hello")
    eventually(lambda: lab.model.streams)
    page = admin.browser.get("/workers/").text
    hold.set()
    assert "<dt>Running</dt><dd>1</dd>" in page
    assert '<td class="number">1</td>' in page
    assert operator.browser.get("/workers/").status_code == 403
