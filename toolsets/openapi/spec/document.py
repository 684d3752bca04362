"""A spec's text as JSON values, and the references inside it."""

import math
import re
import textwrap
from typing import Any
from urllib.parse import quote

import orjson
import yaml
from referencing import Registry, Resource
from referencing.exceptions import Unresolvable

from primer_site.core.documents.document import Unreadable
from primer_site.core.documents.plain_text import decode
from primer_site.core.formats.yaml_files import SCALARS, TAG

MAX_HOPS = 20


class Flaw(Exception):
    """Why one operation cannot be a tool."""


class RemoteReference(Flaw):
    pass


class _Loader(yaml.CSafeLoader):
    """YAML 1.2, as OpenAPI asks: `no` and a date stay text. A key is always text, such as a response's 200."""

    yaml_implicit_resolvers: dict[Any, Any] = {}

    def construct_mapping(self, node: Any, deep: bool = False) -> dict[Any, Any]:
        self.flatten_mapping(node)
        nodes = {str(key.value): value for key, value in node.value}
        fields = {name: self.construct_object(value, deep) for name, value in nodes.items()}
        # Where only text can stand, an unquoted 1.10 or 01 must not become 1.1 or 1.
        if fields.get("type") == "string":
            fields |= {name: self._as_written(nodes[name]) for name in ("enum", "const", "default") if name in nodes}
        if isinstance(fields.get("url"), str) and isinstance(variables := nodes.get("variables"), yaml.MappingNode):
            fields["variables"] = self._as_written(variables)
        return fields

    def _as_written(self, node: Any, levels: int = 2) -> Any:
        if isinstance(node, yaml.ScalarNode):
            return node.value if node.tag != f"{TAG}null" else None
        if not levels:
            return self.construct_object(node)
        if isinstance(node, yaml.SequenceNode):
            return [self._as_written(each, levels - 1) for each in node.value]
        self.flatten_mapping(node)
        return {str(key.value): self._as_written(value, levels - 1) for key, value in node.value}

    def construct_plain(self, node: Any) -> Any:
        value = next((read(node.value) for _, pattern, read in SCALARS if pattern.match(node.value)), node.value)
        return None if isinstance(value, float) and not math.isfinite(value) else value


for _name, _pattern, _ in SCALARS:
    _Loader.add_implicit_resolver(TAG + _name, _pattern, None)
_Loader.add_implicit_resolver(f"{TAG}merge", re.compile(r"<<\Z"), None)
for _name in ("int", "float", "timestamp", "binary", "merge"):
    _Loader.add_constructor(TAG + _name, _Loader.construct_plain)


class Document:
    def __init__(self, data: bytes) -> None:
        """Raises Unreadable."""
        self.root = _parsed(_trimmed(decode(data)[0].removeprefix("\ufeff")))
        version = str(self.root.get("openapi") or self.root.get("swagger") or "") if isinstance(self.root, dict) else ""
        if not version:
            raise Unreadable("is no OpenAPI spec: it has neither `openapi` nor `swagger` at its top.", "invalid")
        if not version.startswith(("2", "3")):
            raise Unreadable(f"is of version {version[:20]}. primer reads OpenAPI 3 and Swagger 2.0.", "invalid")
        self.is_swagger = version.startswith("2")
        # It has no way to retrieve another document, so none is ever fetched.
        self._resolver = Registry().with_resource("", Resource.opaque(self.root)).resolver()
        self._found: dict[str, Any] = {}

    def lookup(self, reference: str) -> Any:
        if not reference.startswith("#"):
            raise RemoteReference(f"It refers to another document, {reference[:200]}, which is not fetched.")
        if reference not in self._found:
            try:
                self._found[reference] = self._resolver.lookup(quote(reference, safe="#/%~")).contents
            except (Unresolvable, ValueError, TypeError):
                raise Flaw(f"Its reference {reference[:200]} leads nowhere.") from None
        return self._found[reference]

    def resolved(self, node: Any, what: str) -> dict[str, Any]:
        """The object that a node is or refers to. Raises Flaw."""
        for _ in range(MAX_HOPS):
            if not isinstance(node, dict):
                raise Flaw(f"{what} is not an object.")
            if not isinstance(node.get("$ref"), str):
                return node
            target = self.lookup(node["$ref"])
            node = {name: node[name] for name in node if name != "$ref"} | target if isinstance(target, dict) else None
        raise Flaw(f"{what} refers to itself.")


def _trimmed(text: str) -> str:
    """Pasted YAML may be indented as a whole, and would break if only its first line lost that."""
    return (textwrap.dedent(text.replace("\r\n", "\n")) if text.lstrip("\r\n").startswith(" ") else text).strip()


def _parsed(text: str) -> Any:
    # As it is copied from a README or a chat.
    if text.startswith("```"):
        text = text.partition("\n")[2].removesuffix("```").strip()
    if not text:
        raise Unreadable("is empty.", "invalid")
    if text.startswith(("//", "/*")):
        raise Unreadable("starts with a comment, which JSON does not allow.", "invalid")
    if text.startswith("<"):
        raise Unreadable("is a web page. Give the spec itself, which is often at /openapi.json.", "invalid")
    json_error = None
    if text.startswith("{"):
        try:
            return orjson.loads(text)
        except orjson.JSONDecodeError as error:
            # YAML reads JSON too, and forgives a trailing comma.
            json_error = f"is not valid JSON, at line {error.lineno}: {error.msg}."
    try:
        return yaml.load(yaml.reader.Reader.NON_PRINTABLE.sub(" ", text), _Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        has_tab = "".join(text.split("\n", line)[line - 1 : line]).lstrip(" ").startswith("\t")
        cause = "indent with spaces, not tabs" if has_tab else error.problem
        raise Unreadable(json_error or f"is not valid YAML, at line {line}: {cause}.", "invalid") from None
    except (RecursionError, ValueError, KeyError):
        raise Unreadable("is nested too deeply, or holds a value that cannot be read.", "invalid") from None


def mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def sequence(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def text(value: Any) -> str:
    return value.strip() if isinstance(value, str) else ""
