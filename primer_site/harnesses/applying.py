"""Making the database match a harness. A preview does just the same, and is then rolled back."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from django.template.defaultfilters import pluralize
from django.utils import timezone
from rest_framework.exceptions import ErrorDetail

from primer_site.core.definitions.base import Definition, lock_for_deleting, users_of
from primer_site.core.definitions.destinations import Destination
from primer_site.core.errors import Conflict
from primer_site.core.formats.interpolation import Path, strings_in
from primer_site.core.models import User
from primer_site.harnesses import parameters
from primer_site.harnesses.bundles import Bundle, Item
from primer_site.harnesses.kinds import KINDS
from primer_site.harnesses.models import Harness
from primer_site.harnesses.problems import HarnessError, Problem, refuse_if_any
from primer_site.harnesses.secret_parameters import mark_secrets
from toolsets.contract import SEPARATOR
from toolsets.models import StoredToolset
from toolsets.servers.observations import Observation, record
from toolsets.servers.server import MAX_NAME_LENGTH, ListedTool, Server

# How a graph and a policy begin a message that is about a part of a field.
GRAPH_PLACE = re.compile(r"(\w+(?:\[\d+\]|\.\w+)*): ")
RULE_NUMBER = re.compile(r"Rule (\d+): ")


@dataclass(frozen=True)
class Change:
    action: Literal["create", "update", "delete", "keep"]
    kind: str
    id: str
    # Each as [before, after]. A secret is only said to have changed.
    fields: dict[str, list[Any]] = field(default_factory=dict)


@dataclass
class Applier:
    """Use it inside a transaction. On a HarnessError, that must be rolled back."""

    harness: Harness
    bundle: Bundle
    values: Mapping[str, str]
    actor: User | None
    # What each toolset's server listed. Without it, servers are taken to have the tools that the harness names.
    listings: Mapping[str, Observation] | None = None
    # To check a harness whatever is installed here.
    takes_over: bool = False

    changes: list[Change] = field(default_factory=list)
    toolsets: list[StoredToolset] = field(default_factory=list)

    def apply(self) -> None:
        staying = {item.mention for item in self.bundle.items}
        leaving = [row for row in reversed(self.harness.definitions()) if row.mention not in staying]
        leaving = [] if self.takes_over else leaving
        lock_for_deleting(leaving)
        # Rows that nothing can depend on are removed first, since a renamed policy would clash with its old row.
        self._remove([row for row in leaving if not users_of.under(type(row))])
        for kind in KINDS:
            items = [item for item in self.bundle.items if item.kind is kind]
            refuse_if_any([problem for item in items for problem in self._save(item, staying)])
        self._remove([row for row in leaving if users_of.under(type(row))])

    def _remove(self, rows: list[Definition]) -> None:
        mentions = {row.mention for row in rows}
        for row in rows:
            self.changes.append(Change("delete", row.id_prefix, row.id))
            row.changed_with = mentions
            try:
                row.remove(self.actor)
            except Conflict as conflict:
                raise HarnessError(Problem(f"{conflict.detail} The harness no longer has it.")) from None

    def _save(self, item: Item, staying: set[str]) -> list[Problem]:
        kind = item.kind
        row = kind.model.lock(item.id) or kind.model(id=item.id)
        before = row.stored()
        if before and before.managed_by != self.harness.id and not self.takes_over:
            whose = f"belongs to the harness {before.managed_by}" if before.managed_by else "is no part of this harness"
            return [item.file.problem(("id",), f"The {kind.name} {item.id} exists already, and {whose}.")]
        given = kind.serializer(data=parameters.fill(item.values, self.values))
        if not given.is_valid():
            return [_problem(item, path, detail) for path, detail in _shape_errors(given.errors, item)]
        for name in kind.fields:
            setattr(row, name, given.validated_data.get(name, kind.default(name)))
        row.managed_by, row.changed_with = self.harness.id, staying
        kind.adjust(row)
        if isinstance(row, StoredToolset):
            mark_secrets(row, item, self.bundle, self.values)
        if isinstance(row, Destination):
            # The file gives every secret. `secret_parameters.redirected` keeps a stored one from a new address.
            row.secrets_given = row.secret_fields
        try:
            row.commit(self.actor)
        except ValidationError as error:
            return [_problem(item, path, detail + self._cause(detail)) for path, detail in _rule_errors(error)]
        fields = {name: pair for name, pair in row.changes_since(before).items() if name != "id"}
        self.changes.append(
            Change("create" if not before else "update" if fields else "keep", kind.name, row.id, fields)
        )
        if isinstance(row, StoredToolset):
            self.toolsets.append(row)
            record(self.listings[row.id] if self.listings else self._assumed_listing(row.server))
        return []

    def _assumed_listing(self, server: Server) -> Observation:
        tool_id = re.compile(rf"{server.toolset_id}{SEPARATOR}(.{{1,{MAX_NAME_LENGTH}}})")
        texts = strings_in(parameters.fill([item.values for item in self.bundle.items], self.values))
        names = {found[1] for _, text in texts if (found := tool_id.fullmatch(text))}
        return Observation(server, timezone.now(), "", [], [ListedTool(name, "", {}) for name in names])

    def _cause(self, detail: str) -> str:
        """Why a tool that the message names may be missing."""
        return "".join(
            f" The toolset {toolset_id} cannot be reached: {listing.problem}"
            for toolset_id, listing in (self.listings or {}).items()
            if listing.problem and toolset_id + SEPARATOR in detail
        )


def _problem(item: Item, path: Path, detail: str) -> Problem:
    """Name the parameters at that place, since whoever installs a harness has typed those and not its files."""
    texts = [text for place, text in strings_in(item.values) if path and place[: len(path)] == path]
    if names := list(dict.fromkeys(name for text in texts for name in parameters.references(text))):
        detail += f" It uses the parameter{pluralize(names)} {', '.join(names)}."
    return item.file.problem(path, detail)


def _shape_errors(errors: Any, item: Item, path: Path = ()) -> Iterator[tuple[Path, str]]:
    if isinstance(errors, dict):
        for name, inner in errors.items():
            yield from _shape_errors(inner, item, (*path, name))
    elif isinstance(errors, list):
        for inner in errors:
            yield from _shape_errors(inner, item, path)
    elif isinstance(errors, ErrorDetail) and errors.code == "does_not_exist":
        yield path, f"There is no {path[0]} {item.values[str(path[0])]}."
    else:
        yield path, str(errors)


def _rule_errors(error: ValidationError) -> Iterator[tuple[Path, str]]:
    for name, errors in error.update_error_dict({}).items():
        for detail in ValidationError(errors).messages:
            if rule := RULE_NUMBER.match(detail):
                yield (name, int(rule[1]) - 1), detail[rule.end() :]
            elif detail.startswith(name) and (place := GRAPH_PLACE.match(detail)):
                parts = re.findall(r"\w+", place[1])
                yield tuple(int(part) if part.isdecimal() else part for part in parts), detail[place.end() :]
            else:
                yield () if name == NON_FIELD_ERRORS else (name,), detail
