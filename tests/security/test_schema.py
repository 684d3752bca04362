"""Requests that schemathesis makes up from our OpenAPI schema. PRIMER_TEST_EXAMPLES sets how many, for a longer run."""

import json
import os
import re

import pytest
import requests
import schemathesis
from django.core.management import call_command
from django.urls import resolve
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.core.failures import FailureGroup
from schemathesis.specs.openapi import checks

from tests.security.routes import stated_routes
from tests.support.listeners import Mailbox
from tests.support.model_server import Reply
from toolsets import registry
from toolsets.models import StoredToolset

EXAMPLES = int(os.environ.get("PRIMER_TEST_EXAMPLES", "4"))
CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_headers_conformance,
    checks.response_schema_conformance,
]


class Fuzzer:
    def __init__(self, full, mailbox, session):
        self.full, self.mailbox, self.session = full, mailbox, session
        self.routes, self.failures, self.succeeded = stated_routes(full.ids), {}, set()

    def pinned(self, path, body):
        """Whatever names a command, a host or a source names one of our mocks, also where it was left out."""
        full, collection = self.full, path.removeprefix("/api/v1/").partition("/")[0]
        if collection == "repositories":
            return body | {"url": str(full.repository)} if isinstance(body, dict) else []
        if collection == "collections" and isinstance(body, dict) and body.get("source"):
            return body | {"source": str(full.repository)}
        reaching_out = ("toolsets", "providers", "bridges", "harnesses", "search-services")
        if collection not in reaching_out or path.endswith("_export/"):
            return body
        if not isinstance(body, dict):
            return []
        if collection == "providers":
            return body | {"kind": "openai_compatible", "base_url": full.lab.model.url}
        if collection == "bridges":
            return body | {"url": self.mailbox.url if body.get("kind") == "email" else full.listener.url}
        if collection == "harnesses":
            return body | {"source": full.pack.source, "ref": "", "path": ""}
        if collection == "search-services":
            return body | {"url": full.lab.model.url}
        if path.endswith("_import/"):
            return {"mcpServers": dict.fromkeys(body, full.odd.toolset)}
        addresses = (*StoredToolset.address_fields, "env")
        rest = {name: value for name, value in body.items() if name not in addresses}
        if body.get("kind") == "openapi":
            return rest | dict.fromkeys(["base_url", "oauth_authorization_url", "oauth_token_url"], full.lab.model.url)
        if body.get("kind") == "mcp_http":
            return rest | {"url": f"{full.lab.model.url}/no-mcp-here"}
        return rest | {name: full.odd.toolset[name] for name in ("command", "args")}

    def real_row(self, operation):
        """The path's parameters for a row of the full install, and someone who may use it."""
        pattern = re.sub(r"{(\w+)}", r"(?P<\1>[^/]+)", operation.path)
        matches = ((route, re.fullmatch(pattern, route.path)) for route in self.routes)
        # The name of an action, such as harnesses/_export/, fits the pattern too.
        route, match = next(
            each for each in matches if each[1] and len(resolve(each[0].path).kwargs) >= len(each[1].groups())
        )
        rule = route.read if operation.method.upper() == "GET" else route.write
        owners = {"own": self.full.member, "operators-own": self.full.operator}
        return match.groupdict(), owners.get(rule, self.full.admin)

    def fuzz(self, operation):
        parameters, person = self.real_row(operation)
        cases = st.one_of([operation.as_strategy(generation_mode=mode) for mode in GenerationMode])

        @settings(max_examples=EXAMPLES, phases=[Phase.generate])
        @given(cases, st.booleans())
        def send(case, made_up_row):
            # A made-up id could be that of the user who is asking.
            if not made_up_row or operation.path.startswith("/api/v1/users/"):
                case.path_parameters = parameters
            if operation.body:
                case.body = self.pinned(operation.path, case.body)
            if not made_up_row:
                case.headers.pop("If-Match", None)
            login = {"Authorization": f"Bearer {person.token}"}
            self.check(case, case.call(person.server, self.session, login, allow_redirects=False, timeout=70))

        send()

    def check(self, case, response):
        if response.status_code < 300:
            self.succeeded.add(case.operation.label)
        try:
            case.validate_response(response, checks=CHECKS)
        except FailureGroup as group:
            for failure in group.exceptions:
                sent = f"{response.request.url} {response.request.body!r:.300}"
                self.failures[case.operation.label, failure.title] = f"{failure.message:.500}\n{sent}"


def in_order(operation):
    """A made-up budget parks runs, an edit of the member may lock them out, and a deletion takes a row away."""
    return operation.path.startswith("/api/v1/users/"), operation.method.upper() == "DELETE", "budget" in operation.path


@pytest.mark.timeout(400 * EXAMPLES)
@pytest.mark.slow
def test_no_request_gets_a_500_or_an_answer_that_the_schema_lacks(full, monkeypatch, tmp_path):
    call_command("spectacular", "--validate", "--fail-on-warn", format="openapi-json", file=tmp_path / "schema.json")
    document = json.loads((tmp_path / "schema.json").read_text())
    for name, shape in document["components"]["schemas"].items():
        if name.endswith("Request"):
            # Else nearly every body would be refused for an unknown field, and get no further.
            shape["additionalProperties"] = False
    schema = schemathesis.openapi.from_dict(document)
    operations = sorted((result.ok() for result in schema.get_all_operations()), key=in_order)
    # Neither a made-up graph nor the model can then fetch an address or run a command.
    harmless = {toolset_id: registry.in_code.under(toolset_id) for toolset_id in ("system", "bank")}
    monkeypatch.setattr(registry.in_code, "entries", harmless)
    full.lab.model.responder = lambda body: Reply("ok")

    with Mailbox() as mailbox, requests.Session() as session:
        session.trust_env = False
        fuzzer = Fuzzer(full, mailbox, session)
        for operation in operations:
            fuzzer.fuzz(operation)

    assert not fuzzer.failures, "\n\n".join(f"{what}: {detail}" for what, detail in fuzzer.failures.items())
    assert len(fuzzer.succeeded) > len(operations) / 2
