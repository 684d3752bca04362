import json
from base64 import b64encode
from urllib.parse import parse_qs, quote

from tests.support.lab import call_statuses, ok
from tests.support.model_server import Reply
from tests.support.rest import Recorder
from tests.toolsets.calling import call, start_call
from toolsets.contract import Result, Unknown


def parameter(name, place="query", **fields):
    return {"name": name, "in": place, "schema": {}} | fields


def operation(name, *parameters, **fields):
    return {"operationId": name, "parameters": list(parameters)} | fields


def schemes(**declared):
    return {"components": {"securitySchemes": declared}}


def test_parameters_are_serialised_as_the_spec_says(api, admin):
    parameters = [
        parameter("a", "path"),
        parameter("b", "path", style="label", explode=True),
        parameter("c", "path", style="matrix", explode=True),
        parameter("a"),
        parameter("csv", explode=False),
        parameter("pipes", style="pipeDelimited"),
        parameter("deep", style="deepObject"),
        parameter("flat"),
        {"name": "json", "in": "query", "content": {"application/json": {}}},
        parameter("X-Tags", "header"),
        parameter("mood", "cookie"),
    ]
    form = {"application/x-www-form-urlencoded": {"schema": {"properties": {"tags": {"type": "array"}}}}}
    api.register(
        admin,
        {
            "/{a}/{b}/{c}": {"get": operation("get", *parameters)},
            "/f": {"post": operation("form", requestBody={"content": form})},
        },
    )
    lists = {name: [1, 2.0] for name in ("b", "c", "query_a", "csv", "pipes", "X-Tags")}

    call("api__get", a="é ?#&", **lists, deep={"x": {"y": True}}, flat={"k": "a&b=c"}, json={"z": []}, mood="a; b=c")
    call("api__form", body={"tags": ["a b", "c"], "n": 1})

    got, form = api.requests
    assert got.target == (
        "/v1/%C3%A9%20%3F%23%26/.1.2/;c=1;c=2?a=1&a=2&csv=1,2&pipes=1%7C2&deep%5Bx%5D%5By%5D=true&k=a%26b%3Dc"
        "&json=%7B%22z%22%3A%5B%5D%7D"
    )
    assert (got.headers["X-Tags"], got.headers["Cookie"]) == ("1,2", "mood=a%3B%20b%3Dc")
    assert (got.headers["Idempotency-Key"], form.headers["Idempotency-Key"]) == (None, "call")
    assert (form.body, form.headers["Content-Type"]) == (b"tags=a+b&tags=c&n=1", "application/x-www-form-urlencoded")


def test_swagger_has_its_own_lists_bodies_and_forms(api, admin):
    ids = {"name": "ids", "in": "query", "type": "array", "items": {"type": "integer"}}
    paths = {
        "/a": {"put": operation("put", ids, {"name": "pet", "in": "body", "schema": {"type": "object"}})},
        "/b": {"post": operation("upload", {"name": "photo", "in": "formData", "type": "file"})},
    }
    spec = {"swagger": "2.0", "basePath": "/old", "paths": paths}
    admin.create("toolsets/", id="api", kind="openapi", spec=spec, base_url=api.url)

    call("api__put", ids=[1, 2], body={"name": "Rex"})
    call("api__upload", photo="pixels")

    put, upload = api.requests
    assert (put.target, json.loads(put.body)) == ("/old/a?ids=1,2", {"name": "Rex"})
    assert b'name="photo"; filename="photo"' in upload.body


def test_an_argument_cannot_climb_the_path_add_a_header_or_replace_a_credential(api, admin):
    parameters = [parameter("id", "path"), parameter("filter"), parameter("limit"), parameter("api_key")]
    parameters += [parameter(name, "header") for name in ("X-Note", "X-Key", "Authorization", "Host", "X_Primer_User")]
    paths = {"/o/{id}": {"get": operation("get", *parameters)}}
    paths |= {path: {"get": {}} for path in ("/o/{id}/secrets", "/o/all", "/o/{id}:reveal", "/o/{twin}", "/{a}/{b}")}
    key = {"type": "apiKey", "in": "query", "name": "api_key"}
    api.register(admin, paths, schemes(key=key), headers={"X-Key": "first-key-77", "api_key": "second-key-88"})

    offered = ok(admin.api.get("tools/api__get/"))["input_schema"]
    tries = [
        {"id": each} for each in ("..", ".", "", "../admin", "a/%2e%2e/b", "%252e%252e", "..\\x", "..;", "1/secrets")
    ]
    tries += [{"id": each} for each in ("all", "ALL/", "1:reveal")]
    tries += [{"X-Note": "a\r\nX-Key: mine"}, {"filter": {"api_key": "mine"}}, {"filter": {"limit[]": 9}}]
    assert (list(offered["properties"]), offered["additionalProperties"]) == (
        ["id", "filter", "limit", "X-Note"],
        False,
    )
    assert all(call("api__get", **{"id": 1} | arguments).is_error for arguments in tries)
    assert api.requests == []

    api.replies.append((200, {}, "first-key-77 second-key-88"))
    assert call("api__get", id="//evil.example.com/a@b").text == "[hidden] [hidden]"
    (sent,) = api.requests
    assert sent.target == "/v1/o/%2F%2Fevil.example.com%2Fa%40b?api_key=second-key-88"
    assert (sent.headers["X-Key"], sent.headers["api_key"]) == ("first-key-77", None)


def test_a_key_goes_where_its_operation_wants_it_and_no_argument_stands_in_for_it(api, admin, caplog):
    caplog.set_level("DEBUG")
    keys = {place: {"type": "apiKey", "in": place, "name": "key"} for place in ("query", "header")}
    listed = [parameter("appid", required=True), parameter("code"), parameter("filter"), parameter("sid", "cookie")]
    paths = {"/a": {"get": operation("a", security=[{"query": []}])}, "/b": {"get": operation("b", *listed)}}
    top = schemes(**keys, login={"type": "http", "scheme": "basic"}) | {"servers": [{"url": "/v1"}]}
    headers = {"key": "k1", "appid": "k2", "Cookie": "sid=k3", "Authorization": "me:pw"}
    api.register(admin, paths, top, headers=headers, base_url=f"{api.url}?code=k4")

    call("api__a")
    call("api__b", sid="mine")

    assert call("api__b", filter={"code": "mine"}).is_error
    assert list(ok(admin.api.get("tools/api__b/"))["input_schema"]["properties"]) == ["filter", "sid"]
    a, b = api.requests
    assert (a.target, b.target) == ("/v1/a?code=k4&key=k1", "/v1/b?code=k4&appid=k2")
    assert [b.headers[name] for name in ("key", "Cookie", "Authorization")] == ["k1", "sid=k3", "Basic bWU6cHc="]
    assert "appid=k2" not in caplog.text


def test_each_response_has_its_outcome_and_nothing_that_acts_is_sent_again(api, admin):
    api.register(
        admin, {"/a": {"get": operation("read"), "put": operation("act")}}, headers={"Authorization": "Basic me:pw"}
    )

    def outcome(tool, *replies):
        api.replies[:], api.requests[:] = replies, []
        result = call(f"api__{tool}")
        assert len(api.requests) == len(replies)
        return result

    assert outcome("act", (422, {}, '{"why": "no"}')) == Result('HTTP 422\n{"why": "no"}', is_error=True)
    assert api.requests[0].headers["Authorization"] == f"Basic {b64encode(b'me:pw').decode()}"
    assert outcome("act", (204, {}, "")) == Result("HTTP 204")
    assert not outcome("act", (303, {"Location": "/v1/made"}, "")).is_error
    assert not outcome("act", (201, {"Location": "http://["}, "")).is_error
    assert outcome("act", (301, {"Location": "/v2/a"}, "")).is_error
    assert isinstance(outcome("act", (302, {"Location": "/login"}, "")), Unknown)
    assert outcome("read", (307, {}, "")).is_error
    assert isinstance(outcome("act", None), Unknown)
    assert isinstance(outcome("act", (504, {}, "late")), Unknown)
    assert outcome("read", None).is_error
    assert outcome("read", (307, {"Location": "/v1/b"}, ""), (200, {}, "there")).text == "there"
    assert outcome("read", (200, {"Content-Type": "text/plain; charset=latin-1"}, b"caf\xe9")).text == "café"
    assert outcome("read", (200, {"Content-Type": "image/png"}, b"png")).images
    with Recorder() as elsewhere:
        assert "not followed" in outcome("read", (302, {"Location": elsewhere.url}, "")).text
        assert elsewhere.requests == []


def test_client_credentials_get_a_token_and_another_when_it_is_refused(api, admin):
    tokens = iter(["token-one-1111", "token-two-2222"])
    api.pages["/token"] = lambda request: (
        200,
        {"Content-Type": "application/json"},
        json.dumps({"access_token": next(tokens), "token_type": "Bearer", "expires_in": 3600}),
    )
    oauth = {"type": "oauth2", "flows": {"clientCredentials": {"tokenUrl": "/token"}}}
    client = {"oauth_client_id": "primer", "oauth_client_secret": "hush-4242", "oauth_scopes": ["read write"]}
    row = api.register(
        admin, {"/a": {"get": operation("read")}}, schemes(o=oauth), oauth_grant="client_credentials", **client
    )
    api.replies += [(200, {}, "a"), (401, {}, "expired"), (200, {}, "with token-two-2222")]

    assert [call("api__read").text for _ in range(2)] == ["a", "with [hidden]"]

    asked = api.requests[0]
    assert parse_qs(asked.body.decode()) == {"grant_type": ["client_credentials"], "scope": ["read write"]}
    assert asked.headers["Authorization"] == f"Basic {b64encode(b'primer:hush-4242').decode()}"
    assert [each.headers["Authorization"][-4:] for each in api.requests if "/v1" in each.target] == [
        "1111",
        "1111",
        "2222",
    ]
    pages = ("/toolsets/api/", "/toolsets/api/edit/", "/admin/toolsets/storedtoolset/api/change/", "/api/v1/audit/")
    assert "hush-4242" not in str(row) + "".join(admin.browser.get(page).raise_for_status().text for page in pages)


def test_a_shared_service_is_told_who_asks_only_if_it_should_be(api, admin):
    api.register(admin, {"/a": {"get": operation("read")}})
    who = {"email": "ada@example.com", "groups": ("finance", "ops"), "end_user": "zoë\r\nX: 1"}

    start_call("api__read", {}, **who).result(30)
    ok(admin.api.patch("toolsets/api/", json={"send_identity": True}))
    start_call("api__read", {}, **who).result(30)

    silent, told = (
        [each.headers[f"X-Primer-{name}"] for name in ("User", "Email", "Groups", "End-User")] for each in api.requests
    )
    assert silent == [None] * 4
    assert told == ["ada", "ada@example.com", "finance,ops", "zo%C3%AB%0D%0AX:%201"]


def test_files_are_uploaded_from_the_workspace_or_as_given(orders, admin, lab):
    admin.create("toolsets/", **orders.toolset)
    files = [{"path": "r.csv"}, {"base64": "AAE=", "filename": "../x.bin"}]
    lab.model.will(
        Reply(calls=[("workspace__write", {"path": "r.csv", "content": "a,b"})]),
        Reply(calls=[("orders__add_receipts", {"body": {"order": "A1", "files": files}})]),
    )

    run = lab.chat(admin, tools=["workspace__write", "orders__add_receipts"]).say("Upload it.")

    assert call_statuses(run) == ["succeeded", "succeeded"], run["tool_calls"][1]["result"]
    assert orders.receipts == [
        ("A1", "r.csv", "text/csv", b"a,b"),
        ("A1", "x.bin", "application/octet-stream", b"\0\1"),
    ]


def test_an_admin_tries_an_operation_through_the_gate_and_it_goes_on_the_record(api, admin, operator, lab):
    api.register(admin, {"/a": {"post": operation("act", parameter("n", required=True))}})
    lab.policy("act", "allow", "api", rules=[{"when": "args.n > 5", "action": "ask"}])

    def tried(person, arguments):
        return person.browser.post("/toolsets/api/try/?tool=act", data={"arguments": arguments})

    assert tried(operator, '{"n": 1}').status_code == 403
    assert "required property" in tried(admin, "{}").text
    assert "asks for an approval" in tried(admin, '{"n": 9}').text
    assert "succeeded" in tried(admin, '{"n": 1}').text
    assert [each.target for each in api.requests] == ["/v1/a?n=1"]
    (recorded,) = ok(admin.api.get("calls/"))["results"]
    assert (recorded["tool"], recorded["status"], recorded["user"]) == ("api__act", "succeeded", "admin")
    assert admin.browser.get(f"/record/{recorded['id']}/").status_code == 200


def test_a_path_may_mark_its_declared_parameters_as_express_does(api, admin):
    api.register(admin, {"/users/:id/:export": {"get": operation("get", parameter("id", "path"))}})

    call("api__get", id="a/b")

    assert api.requests[0].target == "/v1/users/a%2Fb/:export"


def test_a_response_that_names_no_charset_is_read_as_a_file_would_be(api, admin):
    api.register(admin, {"/a": {"get": {}}})
    encodings = ["utf-8", "utf-8-sig", "cp1252", "utf-16"]
    api.replies += [(200, {"Content-Type": "text/csv"}, "Zoë;5 €".encode(each)) for each in encodings]
    api.replies.append((200, {"Content-Type": "text/csv; charset=iso-8859-15"}, "Zoë;5 €".encode("iso-8859-15")))

    assert {call("api__get_a").text for _ in range(5)} == {"Zoë;5 €"}


def test_a_token_is_hidden_also_where_a_response_has_encoded_it(api, admin):
    api.register(admin, {"/a": {"get": {}}}, headers={"Authorization": "Basic ada:open-sesame1"})
    api.pages["/v1/a"] = lambda request: (403, {}, f"/login?as={quote(request.headers['Authorization'])}")

    assert call("api__get_a").text == "HTTP 403\n/login?as=Basic%20[hidden]"


def test_a_key_is_hidden_however_the_servers_encoder_escapes_its_signs(api, admin):
    api.register(admin, {"/a": {"get": {}}}, headers={"X-Key": "Zx9/ab+Qr7Lm/0pT4w=="})
    echoes = {
        "PHP": r"Zx9\/ab+Qr7Lm\/0pT4w==",
        ".NET": r"Zx9/ab\u002BQr7Lm/0pT4w==",
        "Gson": r"Zx9/ab+Qr7Lm/0pT4w\u003d\u003d",
        "HTML": "Zx9&#x2F;ab+Qr7Lm&#x2F;0pT4w&#61;&#61;",
        "URL": "Zx9%2fab%2bQr7Lm%2f0pT4w%3d%3d",
    }
    api.replies += [(403, {}, f"Bad key {echo}") for echo in echoes.values()]

    assert {name: call("api__get_a").text for name in echoes} == dict.fromkeys(echoes, "HTTP 403\nBad key [hidden]")


def test_a_multipart_body_with_no_fields_is_still_multipart(api, admin):
    form = {"multipart/form-data": {"schema": {"type": "object", "properties": {"note": {"type": "string"}}}}}
    api.register(admin, {"/a": {"post": operation("send", requestBody={"content": form})}})

    call("api__send", body={})

    (sent,) = api.requests
    assert sent.headers.get_content_type() == "multipart/form-data"
    assert sent.body == f"--{sent.headers.get_boundary()}--\r\n".encode()
