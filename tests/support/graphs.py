"""Short ways to write graphs."""

from tests.support.lab import settled, start_session


def pay(node_id, amount):
    return {"id": node_id, "kind": "tool", "tool": "bank__pay", "arguments": {"amount": amount}}


def hold(node_id):
    return {"id": node_id, "kind": "tool", "tool": "bank__hold", "arguments": {"tag": node_id}}


def agent(node_id, text, **fields):
    return {"id": node_id, "kind": "agent", "agent": "helper", "input": text, **fields}


def approval(node_id, message="Go on?"):
    return {"id": node_id, "kind": "approval", "message": message}


def each(node_id, over, node, **fields):
    inline = {name: value for name, value in node.items() if name != "id"}
    return {"id": node_id, "kind": "map", "over": over, "node": inline, **fields}


def graph(nodes, edges=(), output="done", **fields):
    """An edge is "from to", or "from to CEL". The first node is the start."""
    edges = [dict(zip(("from", "to", "when"), edge.split(" ", 2), strict=False)) for edge in edges]
    return {"id": "flow", "start": nodes[0]["id"], "nodes": nodes, "edges": edges, "output": output} | fields


def start(operator, definition, given=None):
    """Save the graph and start a session of it. Gives the id of the run."""
    return start_session(operator, graph=operator.create("graphs/", **definition)["id"], input=given).first_run


def walk(operator, definition, given=None):
    return settled(operator, start(operator, definition, given))
