from tests.support.lab import ok


def test_a_client_may_accept_only_what_it_expects(member):
    def get(path):
        return member.api.get(path, headers={"Accept": "text/csv"})

    assert get("usage/export/").headers["Content-Type"].startswith("text/csv")
    assert ok(get("usage/export/?first=never"), 400)["errors"][0]["attr"] == "first"


def test_the_schema_calls_a_sessions_id_its_id(member):
    paths = ok(member.api.get("schema/", headers={"Accept": "application/json"}))["paths"]

    assert [each["name"] for each in paths["/api/v1/sessions/{id}/"]["get"]["parameters"]] == ["id"]
