"""How one tool's arguments become a request. It is stored with the tool, so a call never reads the spec."""

from dataclasses import dataclass
from typing import Any, Self

BODY = "body"
READING_METHODS = ("GET", "HEAD", "OPTIONS")
FORM, MULTIPART = "application/x-www-form-urlencoded", "multipart/form-data"


@dataclass(frozen=True)
class Parameter:
    name: str
    # path, query, header, cookie, or form for a field of the body.
    place: str
    # Its name among the tool's arguments, which differs where two parameters share a name.
    argument: str
    # One of OpenAPI's styles, or json.
    style: str
    explode: bool
    is_file: bool = False
    media_type: str = ""


@dataclass(frozen=True)
class Operation:
    method: str
    path: str
    parameters: tuple[Parameter, ...] = ()
    # Of the request's body, if it has one, and whether that is a file.
    media_type: str = ""
    body_is_file: bool = False
    # The known fields of a `body` that is a form.
    fields: tuple[Parameter, ...] = ()
    accept: str = ""
    # From the spec's security schemes: the place of each API key by its name, and what Authorization starts with.
    key_places: dict[str, str] | None = None
    scheme: str = ""
    # The path of a server of its own, on the API's host.
    server_path: str | None = None

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> Self:
        lists: dict[str, Any] = {
            name: tuple(Parameter(**each) for each in stored[name]) for name in ("parameters", "fields")
        }
        return cls(**stored | lists)


def is_json(media_type: str) -> bool:
    return media_type.partition(";")[0].strip().lower().endswith(("/json", "+json"))
