from django.db import connection

from tests.support.agents import add_agent, add_provider
from tests.support.waiting import eventually
from tests.toolsets.calling import call, refusal, tool_ids
from toolsets import catalog
from toolsets.models import StoredToolset

STDIO = {"kind": "mcp_stdio", "command": "true"}
HTTP = {"kind": "mcp_http", "url": "https://tools.invalid/mcp"}


def test_a_wrong_field_is_refused_by_name(admin):
    wrong = [
        ("kind", {"command": "true"}),
        ("kind", {"kind": "sse"}),
        ("command", {"kind": "mcp_stdio"}),
        ("url", STDIO | {"url": HTTP["url"]}),
        ("args", STDIO | {"args": "-y"}),
        ("args", STDIO | {"args": ["x"] * 101}),
        ("env", STDIO | {"env": {"A=B": "c"}}),
        ("env", STDIO | {"env": {"A": None}}),
        ("timeout_seconds", STDIO | {"timeout_seconds": 0}),
        ("colour", STDIO | {"colour": "red"}),
        ("headers", HTTP | {"headers": {"X": "a\r\nY: b"}}),
        *(("id", STDIO | {"id": bad}) for bad in ("a__b", "a_", "Shop", "system", "workspace")),
        *(("url", HTTP | {"url": bad}) for bad in ("", "ftp://tools.invalid", "http://", "http://a:b@tools.invalid")),
    ]
    for field, body in wrong:
        assert list(refusal(admin.api.post("toolsets/", json=body))) == [field], body
    assert not StoredToolset.objects.exists()


def test_secrets_are_kept_through_an_edit_and_never_read_back(odd, admin):
    odd.register(admin, env={"KEY": "sk-12345678", "OLD": "1"})
    admin.api.patch("toolsets/odd/", json={"env": {"KEY": None, "NEW": "2"}})
    row = admin.api.get("toolsets/odd/").json()
    assert admin.api.put("toolsets/odd/", json=row).status_code == 200
    assert StoredToolset.objects.get().env == {"KEY": "sk-12345678", "NEW": "2"}
    assert sorted(row["env_names"]) == ["KEY", "NEW"]

    pages = ["/api/v1/toolsets/", "/toolsets/odd/", "/toolsets/odd/edit/", "/admin/toolsets/storedtoolset/odd/change/"]
    for response in map(admin.browser.get, pages):
        assert "KEY" in response.text and "sk-12345678" not in response.text
    with connection.cursor() as cursor:
        cursor.execute("SELECT env FROM toolsets_storedtoolset")
        assert "sk-12345678" not in cursor.fetchone()[0]


def test_a_put_resets_what_it_leaves_out_except_secrets(odd, admin):
    odd.register(admin, env={"KEY": "sk-12345678"}, safe_to_repeat=["echo"], timeout_seconds=7)
    before = admin.api.get("toolsets/odd/").json()
    row = admin.api.put("toolsets/odd/", json={name: before[name] for name in ("kind", "command", "args")}).json()
    assert (row["safe_to_repeat"], row["timeout_seconds"], row["env_names"]) == ([], 120, ["KEY"])


def test_headers_reach_an_http_server(shop, admin):
    # The SDK's server refuses an Origin that is not its own, which shows that the header arrived.
    row = admin.api.patch("toolsets/shop/", json={"headers": {"Origin": "https://elsewhere.invalid"}}).json()
    assert row["problem"] == "The server answered HTTP 403. Check the toolset's headers."


def test_operators_read_toolsets_and_only_admins_change_them(shop, operator, member):
    assert operator.api.get("toolsets/shop/").status_code == 200
    assert operator.api.post("toolsets/", json=STDIO).status_code == 403
    assert operator.api.post("toolsets/shop/refresh/").status_code == 403
    assert {member.api.get(path).status_code for path in ("toolsets/", "tools/", "policies/")} == {403}


def test_tools_are_found_by_name_description_or_toolset(shop, operator):
    def found(search):
        return [tool["id"] for tool in operator.api.get("tools/", params={"search": search}).json()["results"]]

    assert found("REFUND") == found("money shop") == ["shop__refund"]
    assert "system__current_time" in tool_ids(operator, "system")
    assert tool_ids(operator, "nothing") == []
    [refund] = operator.api.get("tools/?search=shop__refund").json()["results"]
    assert list(refund["input_schema"]["properties"]) == ["order", "amount"]


def test_the_mark_safe_to_repeat_outlives_a_refresh(shop, admin):
    admin.api.patch("toolsets/shop/", json={"safe_to_repeat": ["order_status"]})
    admin.api.post("toolsets/shop/refresh/")
    tools = catalog.in_full(catalog.all_tools(toolset="shop"))
    assert [tool.name for tool in tools if tool.safe_to_repeat] == ["order_status"]


def test_a_toolset_in_use_is_not_deleted(shop, admin):
    add_provider()
    add_agent(admin, tools=["shop__refund"])
    admin.create("policies/", id="big", toolset="shop", tool="refund", otherwise="ask")
    response = admin.api.delete("toolsets/shop/")
    assert response.status_code == 409
    assert "the agent helper" in response.text and "the policy big" in response.text


def test_no_process_outlives_an_edit_or_a_delete(odd, admin):
    odd.register(admin)
    [first] = odd.living()
    odd.script(is_stubborn=True)
    admin.api.patch("toolsets/odd/", json={"env": {"MODE": "new"}})
    assert '"MODE": "new"' in call("odd__environment").text
    eventually(lambda: first not in odd.living())
    assert len(odd.living()) == 2, "a server that ignores SIGTERM, and its child"
    assert admin.api.delete("toolsets/odd/").status_code == 204
    eventually(lambda: not odd.living())
