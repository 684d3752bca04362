import asyncio
import json
from concurrent.futures import FIRST_COMPLETED, CancelledError, wait

import pytest

from primer_site.core.outbound.settings import child_environment
from tests.support import model_server
from tests.support.lab import call_statuses
from tests.support.mcp import HttpShop, Shop
from tests.support.waiting import eventually
from tests.toolsets.calling import call, start_call
from toolsets.contract import Image, Result, Unknown
from toolsets.mcp import connection


def text(value):
    return {"type": "text", "text": value}


@pytest.fixture(params=["stdio", "http"])
def either_shop(request, admin, tmp_path):
    return request.getfixturevalue("shop") if request.param == "http" else Shop(tmp_path).register(admin)


def test_calls_run_side_by_side_on_one_kept_server(either_shop):
    slow = start_call("shop__slow", {"tag": "a", "seconds": 60})
    eventually(lambda: either_shop.calls("slow"))
    assert call("shop__refund", order="A1", amount=5) == Result("Refunded 5 for order A1.")
    failed = call("shop__fail", reason="No stock")
    assert failed.is_error and "No stock" in failed.text
    assert len(call("shop__report", characters=2_000_000).text) == 2_000_000
    assert not slow.done()
    either_shop.release("a")
    assert slow.result(30) == Result("Finished a.")
    assert len({entry["pid"] for entry in either_shop.entries()}) == 1


def test_a_stdio_server_gets_its_own_environment_and_none_of_ours(odd, admin, monkeypatch, tmp_path):
    monkeypatch.setenv("OPENAI_API_KEY", "ours")
    odd.register(admin, env={"MODE": "a b", "TOKEN": "sk-12345678", "ROOT": str(tmp_path)})
    seen = json.loads(call("odd__environment").text)
    assert (seen.pop("MODE"), seen.pop("TOKEN"), seen.pop("ROOT")) == ("a b", "[hidden]", str(tmp_path))
    # Python sets LC_CTYPE for itself.
    assert (
        {"PATH"}
        <= seen.keys() - child_environment().keys()
        <= {"HOME", "LOGNAME", "PATH", "SHELL", "TERM", "USER", "LC_CTYPE"}
    )


def test_an_http_server_that_restarts_gets_a_new_session_and_a_call_that_it_dies_in_is_not_sent_again(admin, tmp_path):
    with HttpShop(tmp_path) as shop:
        shop.register(admin).restart()
        assert call("shop__refund", order="A1", amount=5) == Result("Refunded 5 for order A1.")
        assert len(shop.calls("refund")) == 1

        slow = start_call("shop__slow", {"tag": "a", "seconds": 60})
        eventually(lambda: shop.calls("slow"))
        shop.restart()
        assert isinstance(slow.result(30), Unknown)
        assert call("shop__order_status", order="A1") == Result("Order A1 has shipped.")
        assert len(shop.calls("slow")) == 1
    refused = call("shop__refund", order="A2", amount=5)
    assert refused.is_error and refused.text.startswith("The call was not made")
    eventually(lambda: admin.api.get("toolsets/shop/").json()["status"] == "unreachable")


@pytest.mark.parametrize(
    ("tool", "reason"), [("die", "The server exited with status 1."), ("hang", "The server did not answer within 1 s.")]
)
def test_a_call_that_gets_no_answer_is_unknown_and_the_next_one_works(odd, admin, tool, reason):
    odd.register(admin, timeout_seconds=1)
    assert call(f"odd__{tool}") == Unknown(reason)
    admin.api.patch("toolsets/odd/", json={"timeout_seconds": 60})
    assert call("odd__plain") == Result("done")
    assert len(odd.calls(tool)) == 1
    eventually(lambda: len(odd.living()) == 1)


def test_a_call_is_not_sent_if_its_run_was_lost_while_the_server_started(odd, admin):
    odd.register(admin)
    call("odd__die")
    hold = odd.folder / "hold"
    hold.touch()

    async def confirm():
        if not hold.exists():
            raise asyncio.CancelledError

    late = start_call("odd__plain", {}, confirm=confirm)
    eventually(lambda: len(odd.calls("start")) == 2)
    hold.unlink()
    with pytest.raises(CancelledError):
        late.result(30)
    assert call("odd__environment").text
    assert odd.calls("plain") == []


@pytest.mark.parametrize(("hold", "cause"), [("hold", "has not finished starting"), ("hold-listing", "did not answer")])
def test_calls_that_wait_for_a_server_that_hangs_fail_together(odd, admin, monkeypatch, hold, cause):
    odd.register(admin, timeout_seconds=2)
    call("odd__die")
    monkeypatch.setattr(connection, "LEAST_START_SECONDS", 2)
    (odd.folder / hold).touch()

    calls = [start_call("odd__plain", {}) for _ in range(10)]
    wait(calls, 30, FIRST_COMPLETED)
    # A call that still waited would now get through.
    (odd.folder / hold).unlink()

    [result] = {each.result(30) for each in calls}
    assert result.text.startswith("The call was not made") and cause in result.text
    assert odd.calls("plain") == []
    assert call("odd__plain") == Result("done")


def test_a_server_that_never_starts_is_given_up_and_ended(odd, admin, monkeypatch):
    monkeypatch.setattr(connection, "START_SECONDS", 1)
    (odd.folder / "hold").touch()
    assert admin.create("toolsets/", **odd.toolset)["problem"] == "The server did not start within 1 s."
    eventually(lambda: not odd.living())


def test_an_edit_lets_a_call_in_flight_finish(shop, admin):
    slow = start_call("shop__slow", {"tag": "a", "seconds": 60})
    eventually(lambda: shop.calls("slow"))
    admin.api.patch("toolsets/shop/", json={"headers": {"X-Team": "support"}})
    admin.api.post("toolsets/shop/refresh/")
    shop.release("a")
    assert slow.result(30) == Result("Finished a.")


def test_each_kind_of_content_becomes_what_a_model_can_use(odd, admin):
    odd.register(admin)

    def reply(*content, **fields):
        return call("odd__reply", result={"content": list(content), **fields})

    png, svg = ({"type": "image", "data": "AAAA", "mimeType": f"image/{kind}"} for kind in ("png", "svg+xml"))
    assert reply(text("A chart"), png) == Result(
        "A chart\n[The tool returned image content of type image/png.]", images=(Image("image/png", "AAAA"),)
    )
    assert reply(svg).images == ()
    assert reply(structuredContent={"total": 3}) == Result('{"total": 3}')
    assert reply(text('{"total":3}'), structuredContent={"total": 3}) == Result('{"total":3}')
    assert reply(text("Found it"), structuredContent={"id": 7}) == Result('Found it\n{"id": 7}')
    assert reply({"type": "resource", "resource": {"uri": "file:///a", "text": "Inside"}}) == Result("Inside")
    assert reply(text("No stock"), isError=True) == Result("No stock", is_error=True)
    assert reply(text("a\0b")) == Result("a\ufffdb")
    assert call("odd__reply", error={"code": -32602, "message": "No such order"}) == Result(
        "The server answered with an error: No such order", is_error=True
    )


def test_five_megabytes_reach_the_model_cut_with_a_note_and_a_person_whole(odd, admin, lab, member):
    odd.register(admin)
    chat = lab.chat(member, tools=["odd__flood"])
    run = chat.say(model_server.play(model_server.call("odd__flood", characters=5_000_000)))
    sent = lab.model.requests[-1]["messages"][-1]["content"]
    assert len(sent) < 60_000 and "of 5,000,000 characters" in sent
    assert len(run["tool_calls"][0]["result"]) == 5_000_000


def test_a_run_goes_on_after_its_server_dies_in_a_call(odd, admin, lab, member):
    odd.register(admin)
    chat = lab.chat(member, tools=["odd__die", "odd__plain"])
    run = chat.say(model_server.play(model_server.call("odd__die"), model_server.call("odd__plain")))
    assert (run["status"], call_statuses(run)) == ("completed", ["unknown", "succeeded"])
    assert len(odd.calls("die")) == 1
