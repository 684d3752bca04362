from primer_site.console import views
from primer_site.core.models import Worker
from tests.support.model_server import Reply, call, play


def test_home_shows_open_items_failed_runs_and_toolsets_to_those_who_may_see_them(lab, admin, member):
    lab.policy()
    lab.chat(admin).say(play(call("bank__pay", amount=5)))
    lab.model.will(Reply("No such model here", status=400))
    (failing := lab.chat(admin)).say("Hello")
    admin.create("toolsets/", id="broken", kind="mcp_stdio", command="no-such-program")
    signs = ["bank__pay", "Failed runs", "Cannot run no-such-program"]

    def shown_to(person):
        page = person.browser.get("/").text
        return [sign for sign in signs if sign in page]

    assert shown_to(admin) == signs
    assert shown_to(member) == []
    failing.say("Again")
    assert "Failed runs" not in shown_to(admin)


def test_home_says_when_no_worker_is_alive_and_not_that_all_is_well(lab, operator, member, monkeypatch):
    lab.chat(operator).say("Hello")
    signs = ["Nothing needs your attention", "No worker is running"]
    assert [sign in operator.browser.get("/").text for sign in signs] == [True, False]
    monkeypatch.setattr(views, "live_workers", Worker.objects.none)
    for person in (operator, member):
        assert [sign in person.browser.get("/").text for sign in signs] == [False, True]
