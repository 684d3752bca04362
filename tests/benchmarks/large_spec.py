"""Importing an OpenAPI spec of 1,000 operations and 10 MB, and the pages that list its tools beside a spec of 50."""

import json
import time
from functools import partial

import httpx
import yaml

from tests.benchmarks.rig.gauges import median_ms
from tests.benchmarks.rig.talking import prepare
from tests.support.rest import Recorder
from tests.support.stack import Stack, log_in
from tests.support.waiting import eventually

PAGES = ["/toolsets/api/", "/agents/_new/", "/api/v1/tools/?toolset=api"]


def spec_of(count):
    def ref(number):
        return {"$ref": f"#/components/schemas/S{number % count}"}

    def schema(number):
        fields = {f"field_{n}": {"type": "string", "description": f"Field {n} of {number}. " * 22} for n in range(20)}
        return {"type": "object", "properties": fields | {"next": ref(number + 1), "own": ref(number)}}

    def operation(number):
        body = {"content": {"application/json": {"schema": ref(number)}}}
        return {"post": {"operationId": f"change_{number}", "summary": f"Change thing {number}", "requestBody": body}}

    return {
        "openapi": "3.0.3",
        "paths": {f"/things{number}/{{id}}": operation(number) for number in range(count)},
        "components": {"schemas": {f"S{number}": schema(number) for number in range(count)}},
    }


def imported(stack, api, text):
    api.pages["/spec"], began = text, time.perf_counter()
    stack.admin.api.delete("toolsets/api/")
    stack.admin.create("toolsets/", id="api", kind="openapi", spec_url=f"{api.url}/spec")
    eventually(lambda: stack.admin.api.get("toolsets/api/").json()["status"] == "ok", 600)
    return time.perf_counter() - began


def measure():
    with Stack(workers=0) as stack, Recorder() as api, httpx.Client(base_url=stack.url, trust_env=False) as browser:
        prepare(stack)
        log_in(browser)
        imported(stack, api, json.dumps(spec_of(50)))
        few = {page: median_ms([partial(browser.get, page)] * 11) for page in PAGES}
        large = spec_of(1_000)
        texts = {"json": json.dumps(large), "yaml": yaml.dump(large, Dumper=yaml.CSafeDumper)}
        figures = {name: {"mb": len(text) / 10**6, "s": imported(stack, api, text)} for name, text in texts.items()}
        many = {page: median_ms([partial(browser.get, page)] * 11) for page in PAGES}
    return figures | {page: {"few_ms": few[page], "ratio": many[page] / few[page]} for page in PAGES}
