"""A tool's three marks: whether its results are trusted, whether it acts, and which arguments are its targets."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from toolsets.contract import ANY_CALL, Tool


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


READING_VERBS = _set(
    "browse check count describe download fetch find get has inspect is list load look lookup query read retrieve "
    "search show view"
)
DESTROYING_VERBS = _set(
    "archive ban cancel clear deactivate delete destroy disable drop erase kill purge remove reset revoke rm "
    "terminate trash truncate uninstall wipe"
)
LINKS = _set("href link uri url webhook webpage website")
HOSTS = _set("domain host hostname")
CREDENTIALS = _set("credential passcode passphrase passwd password pin secret token")
COMMANDS = _set("cmd command expression query script shell sql statement")
RECEIVERS = _set(
    "account address assignee attendee bcc beneficiary bucket callback cc channel chat collaborator contact "
    "conversation creditor dest destination email endpoint group guest handle iban invitee login mail member "
    "msisdn participant payee phone receiver recipient remote repo repository reviewer room target team user "
    "username wallet"
)
# An argument whose name ends in one of these describes a target, and is none: `email_subject`, `user_count`.
DESCRIBING = _set(
    "amount body caption comment content count currency date description format html kind label language limit "
    "message mode note permission reason role size status subject summary text time title topic type"
)
IDENTIFYING = _set("file filename folder id identifier key name number path slug table uuid")
LINK_FORMATS = _set("iri uri url")
TARGET_FORMATS = LINK_FORMATS | _set("email hostname idn-email idn-hostname ipv4 ipv6 password")
MAX_DEPTH = 8
MAX_PLACES = 2_000


@dataclass(frozen=True)
class Marks:
    # Only the team can write what it returns.
    trusted: bool
    # It changes or sends something.
    acts: bool
    # The arguments that say where, to whom, or what is destroyed, as paths such as `body.payee.iban`.
    targets: tuple[str, ...]
    # Nothing leaves primer through it, so the guard never asks.
    stays_inside: bool = False


def default_marks(tool: Tool) -> Marks:
    """What the tool declares, and a guess for the rest."""
    acts = acts_by_name(tool.name) if tool.acts is None else tool.acts
    return Marks(tool.trusted, acts, guess_targets(tool) if tool.targets is None else tool.targets, tool.stays_inside)


def split_name(name: str) -> list[str]:
    """The lower-case, singular words of a name in snake case or camel case."""
    found = re.findall(r"[A-Z]{2,}s?(?![a-z])|[A-Z]?[a-z]+", name)
    return [re.sub(r"(?<=ss)es$|(?<=\w[^sua])s$", "", word.lower()) for word in found]


def acts_by_name(name: str) -> bool:
    verb, *rest = split_name(name) or [""]
    does_more = {"and", "or", "then"} & set(rest) or (verb == "check" and rest[:1] in (["in"], ["out"]))
    return verb not in READING_VERBS or bool(does_more)


def guess_targets(tool: Tool) -> tuple[str, ...]:
    places = list(_places(tool.input_schema))
    named = [path for path, schema in places if _is_target(path, schema)]
    # Of `payee` and `payee.iban`, the second says more.
    targets = [path for path in named if not any(other.startswith(f"{path}.") for other in named)]
    if tool.destroys or (tool.acts is not False and DESTROYING_VERBS & set(split_name(tool.name)[:2])):
        targets += [path for path, _ in places if IDENTIFYING & set(_last_words(path)[-1:])]
        # With nothing to say what it destroys, it may destroy anything.
        targets = targets or [ANY_CALL]
    return tuple(dict.fromkeys(targets))


def link_arguments(schema: dict[str, Any]) -> set[str]:
    """The paths that the schema gives a link's format."""
    return {path for path, each in _places(schema) if str(each.get("format")) in LINK_FORMATS}


def is_link_argument(path: str, value: str) -> bool:
    last = set(_last_words(path)[-1:])
    return bool(last & LINKS or (last & HOSTS and "." in value))


def is_taken_whole(path: str) -> bool:
    """A command or a password is no list, whatever commas it holds."""
    names = _last_words(path)
    is_code = names[-1:] == ["code"] and set(names[:-1]) <= _set("bash java js python source")
    is_key = names[-1:] == ["key"] and bool(set(names) & _set("access api private public ssh"))
    return is_code or is_key or bool(set(names[-1:]) & (CREDENTIALS | COMMANDS) and "page" not in names)


def _last_words(path: str) -> list[str]:
    return split_name(path.rpartition(".")[2])


def _is_target(path: str, schema: dict[str, Any]) -> bool:
    names = _last_words(path)
    if str(schema.get("format")) in TARGET_FORMATS:
        return True
    if not names or names[-1] in DESCRIBING or schema.get("type") == "boolean" or "date" in str(schema.get("format")):
        return False
    says_to = names[0] == "to" or (names[-1] == "to" and names[0] not in ("up", "valid", "date", "time"))
    return says_to or is_taken_whole(path) or bool(set(names) & (RECEIVERS | LINKS | HOSTS))


def _places(root: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each argument's path and schema, the shallow ones first. A list's items have the path of the list."""
    queue: list[tuple[str, Any, int]] = [("", root, 0)]
    for path, schema, depth in queue:
        if not isinstance(schema, dict):
            continue
        branches = [each for word in ("allOf", "anyOf", "oneOf") for each in _listed(schema.get(word))]
        branches += [*_listed(schema.get("items")), *_listed(_referred_to(root, schema.get("$ref")))]
        if path and not branches and schema.get("type") != "null":
            yield path, schema
        if depth < MAX_DEPTH * 2 and path.count(".") < MAX_DEPTH and len(queue) < MAX_PLACES:
            queue += [(path, each, depth + 1) for each in branches]
            if isinstance(properties := schema.get("properties"), dict):
                queue += [(f"{path}.{name}".lstrip("."), each, depth + 1) for name, each in properties.items()]


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if isinstance(value, dict) else []


def _referred_to(root: Any, reference: Any) -> Any:
    if not isinstance(reference, str) or not reference.startswith("#"):
        return None
    for step in reference.split("/")[1:]:
        root = root.get(step.replace("~1", "/").replace("~0", "~")) if isinstance(root, dict) else None
    return root


def has_argument(schema: dict[str, Any], path: str) -> bool:
    """True also below an object whose fields the schema leaves open."""
    return any(
        known == path or known.startswith(f"{path}.") or (path.startswith(f"{known}.") and _is_open(each))
        for known, each in _places(schema)
    )


def _is_open(schema: dict[str, Any]) -> bool:
    return "properties" not in schema and schema.get("type", "object") == "object"
