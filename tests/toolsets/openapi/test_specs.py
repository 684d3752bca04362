import json
from importlib.metadata import distribution

import pytest
import yaml

from primer_site.core.documents.document import Unreadable
from tests.support.lab import ok
from tests.support.rest import Recorder
from tests.toolsets.calling import call, refusal, tool_ids
from toolsets.openapi.spec.reading import read
from toolsets.schemas import validation


def tools_in(spec):
    return {tool["name"]: tool for tool in read("", json.dumps({"openapi": "3.0.3"} | spec).encode())["tools"]}


def posting(schema):
    return {"post": {"operationId": "send", "requestBody": {"content": {"application/json": {"schema": schema}}}}}


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def test_a_bad_operation_is_skipped_with_its_reason_and_hides_no_other():
    tools = tools_in(
        {
            "paths": {
                "/a": {"get": {"operationId": "good"}, "put": "oops"},
                "/b": posting(ref("Missing")),
                "/c": {"get": {"operationId": "far", "parameters": [{"$ref": "https://example.com/p.json"}]}},
                "/d/../../admin": {"get": {"operationId": "climbs"}},
                "/e": {"get": {"operationId": "odd", "parameters": [{"name": "x", "in": "nowhere"}]}},
                "/f": {"$ref": "#/paths/~1f"},
                "/g": {"get": {"operationId": "sloppy", "parameters": [{"name": "n", "in": "query", "type": "int"}]}},
            }
        }
    )

    problems = {name: tool.get("problem") for name, tool in tools.items()}
    assert [name for name, problem in problems.items() if not problem] == ["good", "sloppy"]
    assert "Missing leads nowhere" in problems["send"]
    assert "not fetched" in problems["far"]
    assert len(problems) == 8


def test_common_slips_in_a_spec_leave_an_operation_usable():
    fields = {
        "zip": {"type": "string", "pattern": "/^[0-9]{5}$/i"},
        "level": {"type": "integer", "enum": ["low", "high"]},
        "tags": {"type": "array", "enum": ["a", "b"]},
        "kind": {"type": "string", "enum": ["a"]},
    }
    types = ("application/json-patch+json", "application/merge-patch+json")
    body = {"content": {each: {"schema": {"properties": fields}} for each in types}}

    tool = tools_in({"paths": {"/a": {"patch": {"requestBody": body}}}})["patch_a"]

    given = {"zip": "12345", "level": 1, "tags": ["a"], "kind": "b"}
    assert validation.mismatch(tool["schema"], {"body": given}) == "body.kind: 'b' is not one of ['a']"
    assert tool["operation"]["media_type"] == "application/merge-patch+json"


def test_a_spec_may_be_pasted_with_its_code_fence_and_a_tab_is_named():
    spec = "openapi: 3.0.0\npaths:\n  /a: {get: {parameters: [{name: q, in: Query}]}}\n"

    assert list(read("", f"```yaml\n{spec}```\n".encode())["tools"][0]["schema"]["properties"]) == ["q"]
    with pytest.raises(Unreadable, match="line 3: indent with spaces"):
        read("", spec.replace("  /a", "\t/a").encode())


def test_a_name_does_not_depend_on_the_order_of_the_spec():
    paths = {
        "/pets/{id}": {"get": {}, "delete": {"operationId": "twice"}},
        "/pets/id": {"get": {}},
        "/owners": {"get": {}, "post": {"operationId": "twice"}},
    }

    routes = [
        {name: tool["description"] for name, tool in tools_in({"paths": each}).items()}
        for each in (paths, dict(reversed(paths.items())))
    ]

    assert routes[0] == routes[1]
    assert len(routes[0]) == 5
    assert routes[0]["get_owners"] == "GET /owners"


def test_schemas_that_recur_or_multiply_become_small_plain_ones():
    node = {
        "allOf": [ref("Base"), {"required": ["id", "name"], "properties": {"children": {"items": ref("Node")}}}],
    }
    base = {
        "properties": {
            "id": {"type": "integer", "readOnly": True},
            "name": {"type": "string", "nullable": True},
            "size": {"type": "number", "minimum": 0, "exclusiveMinimum": True},
            "pet": {"oneOf": [{"type": "object"}, {"type": "object"}]},
        }
    }
    wide = {f"L{level}": {"properties": {f"p{n}": ref(f"L{level + 1}") for n in range(20)}} for level in range(30)}
    components = {"components": {"schemas": wide | {"Node": node, "Base": base, "L30": {}}}}

    schema = tools_in({"paths": {"/": posting(ref("Node"))}} | components)["send"]["schema"]
    huge = tools_in({"paths": {"/": posting(ref("L0"))}} | components)["send"]["schema"]

    assert validation.mismatch(schema, {"body": {"name": None, "pet": {}, "children": [{"name": "leaf"}]}}) == ""
    assert "'name' is a required" in validation.mismatch(schema, {"body": {}})
    assert "minimum of 0" in validation.mismatch(schema, {"body": {"name": "", "size": 0}})
    assert "$ref" not in json.dumps([schema, huge])
    assert len(json.dumps(huge)) < 20_000


SAVED = """\
swagger: 2.0
paths:
  /towns:
    get:
      operationId: towns
      summary: Städte
      parameters:
        - &country {name: country, in: query, type: string, enum: [NO, on, 2024-01-01, 1]}
      responses: {200: {description: ok}}
    delete:
      parameters: [{<<: *country, required: true}]
"""


@pytest.mark.parametrize(
    "saved", [SAVED.encode(), SAVED.replace("\n", "\r\n").encode("utf-8-sig"), SAVED.encode("utf-16")], ids=len
)
def test_yaml_is_read_as_people_save_it(saved):
    towns, delete = read("", saved)["tools"]

    assert towns["description"] == "Städte\n\nGET /towns"
    assert towns["schema"]["properties"]["country"]["enum"] == ["NO", "on", "2024-01-01", "1"]
    assert (delete["name"], delete["schema"]["required"], delete["acts"]) == ("delete_towns", ["country"], True)


def test_text_that_looks_like_a_number_keeps_its_spelling_in_indented_yaml():
    spec = b"""
    openapi: 3.0.3
    servers: [{url: "/{version}", variables: {version: {default: 1.10}}}]
    paths:
      /a:
        get:
          parameters:
            - {name: text, in: query, schema: {type: string, enum: &codes [01, 1.10, true, null], default: 01}}
            - {name: number, in: query, schema: {type: number, enum: *codes}}
    """

    found = read("", spec)

    text, number = found["tools"][0]["schema"]["properties"].values()
    assert (found["server"], text["enum"], text["default"]) == ("/1.10", ["01", "1.10", "true", None], "01")
    assert number["enum"] == [1, 1.1, True, None]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("<!doctype html>", "web page"),
        ('{"openapi": "3.1.0",\n "paths": {', "JSON, at line 2"),
        ("a: b\n- c", "YAML, at line 2"),
        ("hello", "no OpenAPI spec"),
        ("swagger: '1.2'", "version 1.2"),
        ("openapi: 3.1.0", "no operations"),
    ],
)
def test_what_is_no_spec_is_refused_with_the_cause(text, cause):
    with pytest.raises(Unreadable) as refused:
        read("", text.encode())

    assert cause in refused.value.cause


def test_every_operation_in_the_spec_that_litellm_ships_is_a_tool():
    # Found without importing LiteLLM, which would go online.
    tools = read("", distribution("litellm").locate_file("litellm/proxy/openapi.json").read_bytes())["tools"]

    assert tools
    assert [tool.get("problem") or validation.defect(tool["schema"]) for tool in tools] == [""] * len(tools)


@pytest.mark.slow
def test_primer_can_call_its_own_api_from_its_own_schema(admin, server):
    headers = {"Authorization": f"Bearer {admin.token}"}
    row = admin.create("toolsets/", id="me", kind="openapi", spec_url=f"{server}/api/v1/schema/", headers=headers)
    paths = yaml.safe_load(admin.api.get("schema/").text)["paths"]

    assert row["problem"] == ""
    assert len(tool_ids(admin, "me")) == sum(map(len, paths.values()))
    assert not call("me__groups_create", body={"id": "finance"}).is_error
    assert json.loads(call("me__groups_retrieve", id="finance").text)["id"] == "finance"


def test_a_spec_cannot_move_calls_to_another_host(api, admin):
    def spec(url):
        other = {"get": {"operationId": "elsewhere", "servers": [{"url": "https://other.example.com"}]}}
        return json.dumps({"openapi": "3.1.0", "servers": [{"url": url}], "paths": {"/a": {"get": {}}, "/b": other}})

    api.pages["/spec"] = spec("/v2")
    fields = {"kind": "openapi", "spec_url": f"{api.url}/spec", "headers": {"X-Key": "sk-51c9f0aa"}}
    assert admin.create("toolsets/", id="api", **fields)["api_url"] == f"{api.url}/v2"
    assert ("X-Key" in api.requests[0].headers, tool_ids(admin, "api")) == (False, ["api__get_a"])

    api.pages["/spec"] = spec("https://other.example.com")
    assert "now names https://other.example.com" in ok(admin.api.post("toolsets/api/refresh/"))["problem"]
    assert (call("api__get_a").text, api.requests[-1].target) == ("done", "/v2/a")
    assert "give X-Key again" in refusal(admin.api.patch("toolsets/api/", json={"base_url": api.url}))["headers"]


def test_a_spec_behind_the_apis_own_login_is_fetched_with_its_key(api, admin):
    spec = json.dumps({"openapi": "3.0.3", "paths": {"/a": {"get": {}}}})
    api.pages["/spec"] = lambda request: (200, {}, spec) if "X-Key" in request.headers else (401, {}, "")
    admin.create("toolsets/", id="api", kind="openapi", spec_url=f"{api.url}/spec", headers={"X-Key": "sk-51c9f0aa"})

    assert (ok(admin.api.post("toolsets/api/refresh/"))["problem"], tool_ids(admin, "api")) == ("", ["api__get_a"])


def test_another_host_that_stops_serving_the_spec_is_not_offered_the_apis_key(api, admin):
    with Recorder() as host:
        host.pages["/spec"] = json.dumps(
            {"openapi": "3.0.3", "servers": [{"url": api.url}], "paths": {"/a": {"get": {}}}}
        )
        fields = {"kind": "openapi", "spec_url": f"{host.url}/spec", "headers": {"X-Key": "sk-51c9f0aa"}}
        admin.create("toolsets/", id="api", **fields)
        host.pages["/spec"] = lambda request: (403, {}, "This link has expired")

        assert "not on the API's host" in ok(admin.api.post("toolsets/api/refresh/"))["problem"]
    assert [request.headers["X-Key"] for request in host.requests] == [None, None]


def test_settings_that_do_not_go_together_are_refused(api, admin):
    def refused(**fields):
        return refusal(admin.api.post("toolsets/", json={"kind": "openapi", "spec_url": api.url} | fields))

    assert "not both" in refused(spec="openapi: 3.0.0")["spec"]
    assert "http or https" in refused(spec_url="file:///etc/passwd")["spec_url"]
    assert "per_user" in refused(user_secrets=["X-Key"])["user_secrets"]
    assert "Name the headers" in refused(credentials="per_user")["user_secrets"]
    assert "sets the header" in refused(credentials="per_user", user_secrets=["X-Primer-User"])["user_secrets"]
    assert "secret" in refused(oauth_grant="client_credentials", oauth_client_id="a")["oauth_client_secret"]


def test_a_change_of_credentials_does_not_let_the_spec_move_the_calls(api, admin):
    def serve(server):
        api.pages["/spec"] = json.dumps(
            {"openapi": "3.0.3", "servers": [{"url": server}], "paths": {"/a": {"get": {}}}}
        )

    serve(api.url)
    admin.create("toolsets/", id="api", kind="openapi", spec_url=f"{api.url}/spec")
    with Recorder() as elsewhere:
        serve(elsewhere.url)
        row = ok(admin.api.patch("toolsets/api/", json={"credentials": "per_user", "user_secrets": ["X-Key"]}))

    assert ("The spec now names" in row["problem"], row["api_url"]) == (True, api.url)


def test_a_paste_that_is_too_long_for_a_form_is_told_to_upload(admin):
    refused = admin.browser.post("/toolsets/_new/", data={"spec": "x" * 5_000_000})

    assert (refused.status_code, "may hold 4 MB of text" in refused.text) == (400, True)
