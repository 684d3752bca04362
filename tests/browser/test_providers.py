import pytest
from playwright.sync_api import expect

from agents.providers.models import Provider
from tests.support.wire.openai import OpenAIServer
from tests.support.wire.server import KEY

pytestmark = pytest.mark.browser


@pytest.fixture
def wire():
    server = OpenAIServer()
    yield server
    server.stop()


@pytest.fixture
def modal(page, admin):
    admin.sign_in(page).goto("/providers/")
    page.get_by_role("link", name="Connect a provider").click()
    return page.get_by_role("dialog")


def test_fetch_models_test_the_connection_and_save(page, modal, wire):
    modal.get_by_label("Base URL").fill(wire.url)
    modal.get_by_label("API key").fill("sk-wrong-key")
    modal.get_by_role("button", name="Fetch models").click()
    expect(modal.get_by_role("alert")).to_contain_text("Check the provider's API key")

    modal.get_by_label("API key").fill(KEY)
    modal.get_by_role("button", name="Fetch models").click()
    modal.get_by_role("checkbox", name="served-by-vllm").check()
    modal.get_by_role("checkbox", name="mystery").check()
    modal.get_by_role("button", name="Test connection").click()
    expect(modal.get_by_text("Connected. served-by-vllm answered")).to_be_visible()

    modal.get_by_role("button", name="Create").click()
    expect(modal.get_by_role("alert")).to_contain_text("context window of mystery")
    modal.get_by_label("Context window").last.fill("4096")
    modal.get_by_role("button", name="Create").click()
    expect(page.get_by_role("row", name="served-by-vllm")).to_contain_text("32,768")
    page.get_by_role("button", name="Test mystery").click()
    expect(page.get_by_text("Connected. mystery answered")).to_be_visible()
    assert Provider.objects.get().api_key == KEY


def test_the_fields_follow_the_kind_and_a_known_window_is_filled_in(modal):
    modal.get_by_label("Kind").select_option("local")
    expect(modal.get_by_text("for trying primer out")).to_be_visible()
    expect(modal.get_by_label("Base URL")).to_be_hidden()
    expect(modal.get_by_label("Model name")).to_have_value("HuggingFaceTB/SmolLM2-360M-Instruct")

    modal.get_by_label("Kind").select_option("openai")
    modal.get_by_label("Model name").fill("gpt-4o")
    modal.get_by_label("Model name").press("Tab")
    expect(modal.get_by_label("Context window")).to_have_value("128000")
