"""Changing one value inside JSON. A change of bytes seldom leaves JSON that still parses."""

import json
import re

ODD_VALUES = [
    None,
    True,
    0,
    -1,
    1.5,
    2**70,
    1e308,
    "",
    "\0",
    "\ud800",
    "#",
    "#/paths",
    "{x}",
    [],
    {},
    [None],
    [[]],
    {"": {}},
]
JSON_LINE = re.compile(rb"\{.*\}")


def with_another_value(data, chance):
    """None if the data holds no JSON."""
    try:
        found = chance.choice(list(JSON_LINE.finditer(data)))
        places = list(_places(value := json.loads(found[0])))
        (parent, key), (other, other_key) = chance.choice(places), chance.choice(places)
    except (IndexError, ValueError, RecursionError):
        return None
    new = json.loads(json.dumps(chance.choice([other[other_key], chance.choice(ODD_VALUES)])))
    parent[other_key if isinstance(parent, dict) and chance.random() < 0.3 else key] = new
    return data[: found.start()] + json.dumps(value).encode() + data[found.end() :]


def _places(node):
    for key in node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
        yield node, key
        yield from _places(node[key])
