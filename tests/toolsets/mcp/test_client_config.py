import json

import pytest
from django.core.exceptions import ValidationError
from django.db import transaction

from tests.support.lab import ok
from tests.support.mcp import OddServer
from tests.toolsets.calling import refusal
from toolsets.mcp.client_config import add_servers
from toolsets.models import StoredToolset


def test_the_json_of_other_clients_adds_their_servers_as_people_paste_it(admin, tmp_path, _shop_server):
    odd = OddServer(tmp_path).toolset
    local = json.dumps({"command": odd["command"], "args": odd["args"], "env": {"PORT": 80, "API_KEY": "sk-51c9f0"}})
    pasted = f"""\ufeff```json\r\n"mcpServers": {{ // mine\r\n "My Files": {local},
      "shop": {{"url": "{_shop_server.url}"}}, "off": {{"command": "x", "disabled": true}},\r\n}}\n```"""

    assert admin.browser.post("/toolsets/_import/", data={"config": pasted}).is_redirect

    added = StoredToolset.objects.values_list("id", "kind", "env")
    assert list(added) == [("my-files", "mcp_stdio", {"PORT": "80", "API_KEY": "sk-51c9f0"}), ("shop", "mcp_http", {})]
    again = admin.browser.post("/toolsets/_import/", data={"config": pasted}).text
    assert ("already exists" in again, "sk-51c9f0" in again) == (True, False)


def test_one_bad_server_adds_none(admin, operator, _shop_server):
    good = {"shop": {"url": _shop_server.url}}
    bad = {"git": {"command": "npx", "env": {"TOKEN": "${input:token}"}}}

    problems = refusal(admin.api.post("toolsets/_import/", json={"servers": good | bad}))

    assert "git: Put the value in place of ${input:token}" in str(problems)
    assert not StoredToolset.objects.exists()
    assert operator.api.post("toolsets/_import/", json={"mcpServers": good}).status_code == 403
    assert ok(admin.api.post("toolsets/_import/", json={"mcpServers": good}), 201)["results"][0]["status"] == "ok"


def test_each_clients_way_to_say_variable_off_and_sse_is_understood(admin, _shop_server):
    for value in ("${URL:-http://localhost/a}", "$API_TOKEN", "Bearer $API_TOKEN"):
        with pytest.raises(ValidationError, match="fills in no variables"):
            add_servers({"a": {"command": "false", "env": {"A": value}}}, admin.user)
    with pytest.raises(ValidationError, match="args must be a list"):
        add_servers({"a": {"command": "false", "args": {"--port": 80}}}, admin.user)
    servers = {
        "keyed": {"url": f"{_shop_server.url}/sse?key=abcdef123456"},
        "typed": {"url": f"{_shop_server.url}/events", "transportType": "sse"},
        "local": {"command": "false", "env": {"PASSWORD": "pa$SWORD"}, "cwd": None},
        "off": {"command": "false", "enabled": False},
        "idle": {"command": "false", "isActive": False},
    }

    with transaction.atomic():
        added = {each.id: each.kind for each in add_servers(servers, admin.user)}
        # So that no worker lists them.
        transaction.set_rollback(True)

    assert added == {"keyed": "mcp_sse", "typed": "mcp_sse", "local": "mcp_stdio"}
