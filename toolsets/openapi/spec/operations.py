"""One operation of a spec as a tool's arguments, and the plan for sending them."""

import re
from dataclasses import dataclass, replace
from typing import Any

from toolsets.openapi.operation import BODY, FORM, MULTIPART, Operation, Parameter, is_json
from toolsets.openapi.spec.document import Document, Flaw, mapping, sequence, text
from toolsets.openapi.spec.schemas import FILE, MAX_NOTE_LENGTH, Converter
from toolsets.openapi.spec.security import Security
from toolsets.servers.headers import HEADER_NAME, is_reserved_header

MAX_PARAMETERS = 500
JSON_PATCH = "application/json-patch+json"
PLACES = {"path": "path", "query": "query", "header": "header", "cookie": "cookie", "formdata": "form"}
# OpenAPI says that a parameter by one of these names is to be ignored.
OWN_HEADERS = ("accept", "authorization", "cookie")
SWAGGER_STYLES = {"ssv": "spaceDelimited", "pipes": "pipeDelimited", "tsv": "tabDelimited"}
VARIABLE = re.compile(r"\{([^{}]+)\}")


@dataclass(frozen=True)
class Source:
    method: str
    path: str
    # The path item, and the operation in it.
    item: dict[str, Any]
    fields: dict[str, Any]


class Reader:
    def __init__(self, document: Document, source: Source, security: Security) -> None:
        self.document, self.source, self.security = document, source, security
        self.schemas = Converter(document)
        self.properties: dict[str, Any] = {}
        self.required: list[str] = []

    def read(self) -> tuple[dict[str, Any], Operation]:
        """Raises Flaw."""
        source, declared = self.source, self._declared()
        body = self._swagger_body(declared) if self.document.is_swagger else source.fields.get("requestBody")
        parameters = tuple(self._parameter(each, bool(body)) for each in declared if self._is_an_argument(each))
        keys, scheme = self.security.key_places(source.fields, declared), self.security.authorization_scheme
        operation = Operation(
            source.method, source.path, parameters, accept=self._accept(), key_places=keys, scheme=scheme
        )
        if body:
            operation = self._with_body(operation, self.document.resolved(body, "Its request body"))
        elif fields := [each for each in parameters if each.place == "form"]:
            is_multipart = any(each.is_file for each in fields) or self._consumes() == [MULTIPART]
            operation = replace(operation, media_type=MULTIPART if is_multipart else FORM)
        self.schemas.finish()
        schema = {"type": "object", "properties": self.properties, "additionalProperties": False}
        return schema | ({"required": self.required} if self.required else {}), operation

    def _declared(self) -> list[dict[str, Any]]:
        """The path's own come first, in its order, and are there even if the spec forgot them."""
        variables = VARIABLE.findall(self.source.path)
        found = {("path", name): {"in": "path", "name": name, "schema": {"type": "string"}} for name in variables}
        given = [*sequence(self.source.item.get("parameters")), *sequence(self.source.fields.get("parameters"))]
        if len(given) > MAX_PARAMETERS:
            raise Flaw(f"It has more than {MAX_PARAMETERS} parameters.")
        for each in given:
            each = self.document.resolved(each, "One of its parameters")
            place, name = text(each.get("in")).lower(), text(each.get("name"))
            if place != "body" and not (name and place in PLACES):
                raise Flaw(f"Its parameter {name[:100]} has no name, or no `in` that OpenAPI knows.".replace("  ", " "))
            if place != "path" or name in variables:
                found[place, name] = each | {"in": place, "name": name}
        return list(found.values())

    def _is_an_argument(self, given: dict[str, Any]) -> bool:
        place, name = given["in"], given["name"]
        if place in ("header", "cookie") and not HEADER_NAME.fullmatch(name):
            raise Flaw(f"{name[:100]} cannot be the name of a {place}.")
        if place == "header" and (name.lower() in OWN_HEADERS or is_reserved_header(name)):
            return False
        return place in ("path", "formdata") or (place != "body" and not self.security.is_credential(name))

    def _parameter(self, given: dict[str, Any], has_body: bool) -> Parameter:
        name, place = given["name"], PLACES[given["in"]]
        argument = name
        while argument in self.properties or (argument == BODY and has_body):
            argument = f"{place}_{argument}"
        media_type, content = next(iter(mapping(given.get("content")).items()), ("", None))
        schema = mapping(content).get("schema") or given.get("schema") or given | {"required": None}
        self._add(argument, schema, given, place == "path" or given.get("required") is True, place == "form")
        style, explode = self._style(given, "simple" if place in ("path", "header") else "form")
        is_file = place == "form" and self.schemas.is_file(schema)
        return Parameter(name, place, argument, "json" if is_json(media_type) else style, explode, is_file)

    def _style(self, given: dict[str, Any], usual: str) -> tuple[str, bool]:
        if self.document.is_swagger and "name" in given:
            listed_as = text(given.get("collectionFormat"))
            return SWAGGER_STYLES.get(listed_as, usual), listed_as == "multi"
        style, explode = text(given.get("style")) or usual, given.get("explode")
        return style, explode if isinstance(explode, bool) else style == "form"

    def _add(self, argument: str, schema: Any, about: dict[str, Any], is_required: bool, takes_files: bool) -> None:
        self.properties[argument] = self.schemas.add(schema, takes_files=takes_files)
        if description := text(about.get("description")):
            self.properties[argument]["description"] = description[:MAX_NOTE_LENGTH]
        if is_required:
            self.required.append(argument)

    def _consumes(self) -> list[str]:
        listed = sequence(self.source.fields.get("consumes")) or sequence(self.document.root.get("consumes"))
        return [text(each) for each in listed]

    def _swagger_body(self, declared: list[dict[str, Any]]) -> dict[str, Any] | None:
        body = next((each for each in declared if each["in"] == "body"), None)
        types = self._consumes() or ["application/json"]
        return body and body | {"content": {each: {"schema": body.get("schema")} for each in types}}

    def _with_body(self, operation: Operation, body: dict[str, Any]) -> Operation:
        content = {
            name.partition(";")[0].strip().lower(): mapping(each) for name, each in mapping(body.get("content")).items()
        }
        if not content:
            return operation
        # JSON cannot carry a file, though some frameworks list it for every operation.
        has_files = any(each.is_file for each in self._fields(content.get(MULTIPART, {})))
        chosen = MULTIPART if has_files else min(content, key=lambda name: self._rank(name, content[name]))
        schema, is_required = content[chosen].get("schema"), body.get("required") is True
        if not re.fullmatch(r"[\w.+*-]+/[\w.+*-]+", chosen, re.ASCII):
            raise Flaw(f"{chosen[:100]} is not a media type.")
        if chosen in (FORM, MULTIPART):
            self._add(BODY, {"allOf": [schema], "type": "object"}, body, is_required, chosen == MULTIPART)
            return replace(operation, media_type=chosen, fields=self._fields(content[chosen]))
        is_structured = (
            self.schemas.flat(schema).get("type") in ("object", "array") or self.schemas.flat(schema)["properties"]
        )
        if is_json(chosen) or (chosen == "*/*" and is_structured):
            self._add(BODY, schema, body, is_required, takes_files=False)
            return replace(operation, media_type="application/json" if "*" in chosen else chosen)
        self._add(BODY, {}, {}, is_required, takes_files=False)
        self.properties[BODY] |= FILE | {"description": f"Sent as {chosen}. {FILE['description']}"}
        return replace(operation, media_type=chosen, body_is_file=True)

    def _rank(self, media_type: str, content: dict[str, Any]) -> tuple[bool, ...]:
        """The lowest is sent. Kubernetes and ASP.NET list JSON Patch first, also for a body that is no such list."""
        is_misfit = media_type == JSON_PATCH and self.schemas.flat(content.get("schema")).get("type") != "array"
        return not is_json(media_type), is_misfit, media_type != FORM, media_type != MULTIPART

    def _fields(self, content: dict[str, Any]) -> tuple[Parameter, ...]:
        fields = []
        for name, schema in self.schemas.flat(content.get("schema"))["properties"].items():
            encoding = mapping(mapping(content.get("encoding")).get(name))
            media_type = text(encoding.get("contentType")).partition(",")[0]
            style, explode = ("json", False) if is_json(media_type) else self._style(encoding, "form")
            fields.append(Parameter(name, "form", name, style, explode, self.schemas.is_file(schema), media_type))
        return tuple(fields)

    def _accept(self) -> str:
        offered = [*sequence(self.source.fields.get("produces") or self.document.root.get("produces"))]
        for status, response in mapping(self.source.fields.get("responses")).items():
            if status.startswith("2"):
                offered += mapping(mapping(response).get("content"))
        json_types = [each for each in map(text, offered) if is_json(each) and each.isascii() and each.isprintable()]
        return json_types[0] if json_types else ""
