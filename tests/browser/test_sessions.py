import json
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.graphs import agent, approval, each, graph
from tests.support.lab import ok, start_session
from tests.support.model_server import Reply, call, play
from tests.support.stack import Stack

pytestmark = pytest.mark.browser

EXAMPLES = Path(__file__).parents[2] / "examples"


def add_example_agent(person, example):
    fields = json.loads((EXAMPLES / example / "agent.json").read_text())
    person.create("agents/", **fields | {"provider": "lab", "model": "fake"})


def press(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).click()


def start(page, text):
    page.get_by_role("dialog").get_by_label("Input").fill(text)
    press(page, "Start")


def node(page, name):
    return page.locator(f"[data-node={name}]")


@pytest.mark.sandbox
def test_the_example_session_writes_a_file_and_runs_a_command(page, lab, operator):
    add_example_agent(operator, "session")
    lab.model.will(
        Reply(**call("workspace__write", path="hello.txt", content="hello world")),
        Reply(**call("workspace__exec", command="wc -w hello.txt")),
        Reply(echo=True),
    )
    operator.sign_in(page).goto("/agents/scribe/")
    press(page, "Start session", "link")
    start(page, json.loads((EXAMPLES / "session/session.json").read_text())["input"])

    expect(page.locator("#session-output")).to_contain_text("2 hello.txt", timeout=15_000)
    press(page, "Run tree", "tab")
    expect(page.locator("#panel-runs")).to_contain_text("workspace__exec")
    press(page, "Files", "tab")
    press(page, "hello.txt", "link")
    expect(page.locator("#panel-files pre")).to_have_text("hello world")


def test_the_example_graph_fans_out_joins_waits_outlives_a_restart_and_finishes(page, model_server):
    source = (EXAMPLES / "graph/announce.yaml").read_text()
    model_server.responder = lambda request: Reply(request["messages"][-1]["content"].upper())
    with Stack(workers=0) as stack:
        models = [{"name": "fake", "context_window": 8192}]
        stack.admin.create("providers/", id="lab", kind="openai_compatible", base_url=model_server.url, models=models)
        add_example_agent(stack.admin, "graph")
        page.goto(f"{stack.url}/graphs/_new/")
        page.get_by_label("Username").fill("admin")
        page.get_by_label("Password").fill("correct horse battery")
        page.keyboard.press("Enter")
        expect(node(page, "ask")).to_be_visible(timeout=15_000)
        page.wait_for_load_state()
        page.get_by_label("The graph in YAML").fill(source.replace("agent: writer", "agent: writr", 1))
        expect(page.locator("#report")).to_contain_text("Line 11")
        expect(node(page, "headline")).to_have_attribute("data-state", "invalid")
        page.get_by_label("The graph in YAML").fill(source)
        press(page, "Create")
        press(page, "Start session", "link")
        start(page, source.splitlines()[0].partition(": ")[2])
        expect(node(page, "review")).to_have_attribute("data-state", "parked", timeout=15_000)
        node(page, "headline").click()
        expect(page.locator("#node-panel .entry.assistant")).to_contain_text("WRITE A HEADLINE FOR A SOLAR KETTLE")

        stack.server.restart()
        press(page, "Approve")

        expect(node(page, "save")).to_have_attribute("data-state", "completed", timeout=30_000)
        (session,) = ok(stack.admin.api.get("sessions/"))["results"]
        assert "TELL CHEFS" in stack.admin.api.get(f"workspaces/{session['workspace']}/files/announcement.md").text
        assert len(model_server.requests) == 3


def test_a_session_is_paused_steered_and_answered_on_its_page(page, lab, member):
    lab.agent(tools=["system__ask_user"])
    session = start_session(
        member, agent="helper", input=play(call("system__ask_user", question="Tea?", choices=["Yes"]))
    )
    member.sign_in(page).goto(f"/{session.path}")
    status = page.locator("#session-status")

    press(page, "Pause")
    expect(status).to_have_text("paused")
    press(page, "Yes")
    expect(page.get_by_role("button", name="Yes", exact=True)).to_be_hidden()
    page.get_by_label("Message").fill(play("With milk, then."))
    press(page, "Send")
    expect(page.locator(".entries .entry.user")).to_have_count(2)
    press(page, "Resume")

    expect(status).to_have_text("ended completed")
    expect(page.locator("#session-output")).to_contain_text("With milk, then.")


def test_a_filtered_list_follows_its_sessions(page, lab, operator):
    operator.create("graphs/", **graph([approval("ask")]))
    operator.sign_in(page).goto("/sessions/?status=waiting")

    session = start_session(operator, graph="flow", input=None)
    expect(page.locator("tbody tr")).to_contain_text("waiting")
    operator.api.post(f"{session.path}cancel/")
    expect(page.get_by_text("No matches")).to_be_visible()


def test_a_failed_node_of_a_nested_graph_is_found_and_retried(page, lab, operator):
    lab.agent()
    lab.model.will(Reply("No such model", status=404))
    operator.create("graphs/", **graph([each("all", "[1]", agent("", "Hi"))], id="inner"))
    operator.create("graphs/", **graph([{"id": "sub", "kind": "graph", "graph": "inner"}]))
    operator.sign_in(page).goto(f"/{start_session(operator, graph='flow', input=None).path}")
    expect(node(page, "sub")).to_have_attribute("data-state", "failed")

    node(page, "sub").click()
    press(page, "Show this graph", "link")
    node(page, "all").click()
    expect(page.locator("#node-panel")).to_contain_text("No such model")
    press(page, "Retry")

    expect(node(page, "all")).to_have_attribute("data-state", "completed")
    expect(page.locator("#session-output pre")).to_have_text("done")
