from primer_site import doctor
from tests.agents.providers.paths import only
from tests.support.wire.server import Refuse, Reply, Use


def findings(path):
    path.provider(vision=True)
    return {each.subject: (each.is_ok, each.detail) for each in doctor.examine_provider(path.kind, "")}


@only("anthropic")
def test_it_tries_each_feature(server, path):
    cached = Reply("ok", more_usage={"cache_read_input_tokens": 5000})
    path.server.play(
        *(Reply("1 ", "2"), Reply(Use("checkup__stock")), Reply("731 bolts."), Reply("Red")),
        *(Reply("ok"), cached, Reply('{"city": "Paris"}')),
    )
    found = findings(path)
    assert list(found) == ["Stream", "Tool call", "Image", "Cache hit", "Schema"]
    assert all(is_ok for is_ok, _ in found.values()) and "5,000 of 5,011" in found["Cache hit"][1]


@only("responses", "gemini")
def test_it_says_what_does_not_work(server, path):
    assert [is_ok for is_ok, _ in findings(path).values()] == [True, False, False, False, False]
    assert not path.server.objections


@only("anthropic")
def test_it_stops_at_a_wrong_key(server, path):
    path.server.play(Refuse(401, "invalid x-api-key"))
    ((is_ok, detail),) = findings(path).values()
    assert not is_ok and "invalid x-api-key" in detail
