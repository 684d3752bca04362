"""Where a spec wants its credentials."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from toolsets.openapi.spec.document import Document, Flaw, mapping, sequence, text

# By the names of OpenAPI 3 and of Swagger.
GRANTS = {
    "clientCredentials": "machine",
    "application": "machine",
    "authorizationCode": "person",
    "accessCode": "person",
}


def folded(name: str) -> str:
    return name.lower().replace("_", "-")


class Security:
    def __init__(self, document: Document, supplied: Iterable[str]) -> None:
        """`supplied` are the names whose values the toolset or its user gives."""
        root = self._root = document.root
        declared = root.get("securityDefinitions") or mapping(root.get("components")).get("securitySchemes")
        self._schemes: dict[str, dict[str, Any]] = {}
        for name, scheme in mapping(declared).items():
            with suppress(Flaw):
                self._schemes[name] = document.resolved(scheme, "A security scheme")
        self._supplied = set(map(folded, supplied))
        self._keys = {name: each for name, each in self._schemes.items() if each.get("type") == "apiKey"}
        self._key_names = {folded(text(each.get("name"))) for each in self._keys.values()}

    def is_credential(self, name: str) -> bool:
        return folded(name) in self._supplied or folded(name) in self._key_names

    def key_places(self, operation: dict[str, Any], parameters: list[dict[str, Any]]) -> dict[str, str]:
        """By each key's name. Of two places for one name, the operation's own wins, and then a header."""
        wanted = {
            name for each in sequence(operation.get("security", self._root.get("security"))) for name in mapping(each)
        }
        keys = sorted(self._keys.items(), key=lambda pair: (pair[0] in wanted, pair[1].get("in") == "header"))
        # Many specs have no security scheme, and list the key among each operation's parameters.
        listed = {
            each["name"]: each["in"]
            for each in parameters
            if each["in"] in ("query", "cookie") and each.get("required") is True and self.is_credential(each["name"])
        }
        return listed | {text(each.get("name")): text(each.get("in")) for _, each in keys}

    @property
    def authorization_scheme(self) -> str:
        """The word that a bare value of Authorization lacks. "" where the API may take it bare."""
        kinds = {text(each.get("scheme") or each.get("type")).lower() for each in self._schemes.values()}
        if "authorization" in self._key_names:
            return ""
        return "Bearer" if kinds & {"bearer", "oauth2", "openidconnect"} else "Basic" if "basic" in kinds else ""

    def flows(self) -> dict[str, dict[str, str]]:
        """The first of each grant that primer can use."""
        found: dict[str, dict[str, str]] = {}
        for scheme in self._schemes.values():
            for name, flow in (mapping(scheme.get("flows")) or {text(scheme.get("flow")): scheme}).items():
                if name in GRANTS:
                    urls = {key: text(mapping(flow).get(key)) for key in ("authorizationUrl", "tokenUrl")}
                    found.setdefault(GRANTS[name], urls)
        return found
