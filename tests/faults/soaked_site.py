"""The soak's install: an MCP server and a REST API that write down each side effect, and the rules on them."""

import json
import time

from tests.faults.traffic import GRAPH, stubborn
from tests.support.model_server import ModelServer, Reply

INVOKE = "system__invoke_agent"
TOOLS = ["shop__order_status", "shop__slow", "shop__refund", "api__wire", "api__mail", INVOKE]
BODY = {"content": {"application/json": {"schema": {"properties": {"tag": {}, "to": {}}}}}}


class SoakedSite:
    def __init__(self, stack, shop, api):
        self.shop, self.api, self.model, down = shop, api, ModelServer(), ModelServer()
        self.model.responder, down.responder = stubborn, lambda body: Reply("Down", status=503)
        self.approvers = [stack.client(name, "member") for name in ("first", "second")]
        admin, create = stack.admin, stack.admin.create

        shop.register(admin)
        api.pages = dict.fromkeys(["/v1/wire", "/v1/mail"], lambda request: time.sleep(0.3) or (200, {}, "sent"))
        api.register(
            admin, {f"/{name}": {"post": {"operationId": name, "requestBody": BODY}} for name in ("wire", "mail")}
        )
        create("groups/", id="finance", members=["first", "second"])
        create("policies/", toolset="shop", tool="refund", otherwise="ask")
        create(
            "policies/", toolset="api", tool="wire", otherwise="ask", approver_groups=["finance"], approvals_needed=2
        )

        models = [{"name": "fake", "context_window": 10**6}]
        for name, server in (("lab", self.model), ("down", down)):
            create("providers/", id=name, kind="openai_compatible", base_url=server.url, models=models)
        create("agents/", id="clerk", provider="lab", model="fake", tools=TOOLS)
        fallbacks = [{"provider": "lab", "model": "fake"}]
        create("agents/", id="stand-in", provider="down", model="fake", fallbacks=fallbacks, tools=TOOLS)
        create("graphs/", **GRAPH)
        create("collections/", id="notes")

    def effects(self):
        """Each is (the tool's name, its arguments)."""
        of_api = [
            (each.target.rpartition("/")[2], {"body": json.loads(each.body)}) for each in self.api.requests if each.body
        ]
        return [(entry["tool"], entry["arguments"]) for entry in self.shop.entries()] + of_api
