import pytest

from tests.support.lab import ok, settled
from tests.support.model_server import Reply

CITY = {"type": "object", "properties": {"city": {"type": "string", "minLength": 2}}, "required": ["city"]}
PAY = Reply(calls=[("bank__pay", {"amount": 5})])


def test_an_answer_that_misses_is_asked_for_again_and_no_call_is_repeated(lab, member):
    lab.model.will(PAY, "Paris.", '{"city": "P"}', '{"city": "Paris"}')
    run = lab.chat(member, output_schema=CITY).say("Where?")
    assert (run["status"], run["output_json"], lab.bank.ran) == ("completed", {"city": "Paris"}, [("pay", 5)])
    assert "too short" in lab.model.requests[-1]["messages"][-1]["content"]
    # Such a server would not let the model call a tool, so it is given the schema only for a correction.
    assert ["response_format" in request for request in lab.model.requests] == [False, False, True, True]


def test_a_run_fails_after_three_misses_and_can_be_retried(lab, member):
    chat = lab.chat(member, output_schema=CITY)
    run = chat.say("Where?")
    assert (run["error"]["code"], run["output_json"], len(lab.model.requests)) == ("output_schema", None, 3)
    lab.model.will('{"city": "Rome"}')
    assert member.api.post(f"runs/{run['id']}/retry/").is_success
    assert settled(member, run["id"])["output_json"] == {"city": "Rome"}


@pytest.mark.parametrize(
    ("replies", "limit"), [([Reply('{"city": "Pa', finish="length")], {}), ([PAY, PAY], {"max_tool_rounds": 1})]
)
def test_a_turn_that_a_limit_ends_does_not_complete_with_other_output(lab, member, replies, limit):
    lab.model.will(*replies)
    assert lab.chat(member, output_schema=CITY, **limit).say("Where?")["error"]["code"] == "output_schema"


def test_a_messages_schema_holds_for_its_turn_alone(lab, member):
    chat = lab.chat(member, tools=[])
    lab.model.will("[1, 2]")
    assert settled(member, chat.send("Count", output_schema={"type": "array"}))["output_json"] == [1, 2]
    run = chat.say("Thanks")
    assert (run["output"], run["output_json"], "Schema" in str(lab.model.requests[-1])) == ("ok", None, False)


def test_a_message_with_a_schema_does_not_join_a_turn_that_has_none(lab, member):
    chat = lab.chat(member)
    lab.model.will(Reply(calls=[("bank__hold", {"tag": "a"})]))
    chat.send("Wait")
    refused = member.api.post(f"{chat.path}messages/", json={"content": "Where?", "output_schema": CITY})
    assert (ok(refused, 409)["errors"][0]["code"], chat.contents("user")) == ("busy", ["Wait"])


@pytest.mark.parametrize(
    "schema",
    [
        {"type": "thing"},
        {"items": {"$ref": "#/$defs/no"}},
        {"$ref": "https://schemas.invalid/a"},
        [],
        {"a": "x" * 60_000},
    ],
)
def test_what_is_not_a_schema_is_refused(lab, operator, schema):
    chat = lab.chat(operator)
    for response in (
        operator.api.patch("agents/helper/", json={"output_schema": schema}),
        operator.api.post(f"{chat.path}messages/", json={"content": "Hi", "output_schema": schema}),
    ):
        assert ok(response, 400)["errors"][0]["attr"] == "output_schema"


def test_a_session_takes_a_schema_when_it_starts(lab, member):
    lab.agent()
    lab.model.will('{"city": "Rome"}')
    schema = {"$defs": {"city": CITY}, "$ref": "#/$defs/city"}
    session = member.create("sessions/", agent="helper", input="Where?", output_schema=schema)
    assert settled(member, session["run"])["output_json"] == {"city": "Rome"}
