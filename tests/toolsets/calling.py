from primer_site.core.runtime.event_loop import submit
from toolsets import catalog
from toolsets.contract import CallContext
from toolsets.dispatch import call_tool


def start_call(tool_id, arguments, **context):
    """Dispatch a call as the loop does once it has passed the gate."""
    return submit(dispatch(tool_id, arguments, CallContext("call", "run", "transcript", "helper", "ada", **context)))


def dispatch(tool_id, arguments, context):
    tools = catalog.find_tools([tool_id], caller=context)
    return call_tool(tools.toolsets[tool_id], tools[tool_id], arguments, context)


def call(tool_id, /, **arguments):
    return start_call(tool_id, arguments).result(timeout=60)


def tool_ids(person, toolset):
    return [
        tool["id"] for tool in person.api.get("tools/", params={"toolset": toolset, "limit": 500}).json()["results"]
    ]


def refusal(response):
    """A 400's messages, by field."""
    assert response.status_code == 400, response.text
    return {error["attr"]: error["detail"] for error in response.json()["errors"]}
