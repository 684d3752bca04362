"""Turning definitions, with all that they need and no secret, into the files of a harness."""

import re
from collections.abc import Iterable
from itertools import count
from typing import Any

from agents.skills.models import Skill
from primer_site.core.definitions.base import Definition
from primer_site.core.formats.yaml_files import MAX_LENGTH, write_yaml
from primer_site.core.groups.models import Group
from primer_site.core.secrecy.masking import MASK
from primer_site.harnesses.kinds import kind_of
from primer_site.harnesses.parameters import escape, reference_to
from primer_site.harnesses.skill_folders import write_skill
from primer_site.harnesses.sources import MANIFESTS
from toolsets.models import SETTING_FIELDS, Policy, StoredToolset


def export(harness_id: str, chosen: Iterable[Definition]) -> dict[str, str | bytes]:
    """Each file's text by its path. Only a skill's file can be bytes."""
    parameters = _Parameters()
    files: dict[str, str | bytes] = {}
    for row in _with_needs(chosen):
        if isinstance(row, Skill):
            files |= write_skill(row)
        else:
            files[f"{kind_of(row).folder}/{row.id}.yaml"] = write_yaml(_values(row, parameters))
    return {MANIFESTS[0]: write_yaml({"id": harness_id, "parameters": parameters.declared}), **files}


def _with_needs(chosen: Iterable[Definition]) -> list[Definition]:
    found: dict[str, Definition] = {}
    waiting = list(chosen)
    while waiting:
        if (row := waiting.pop()).mention not in found:
            found[row.mention] = row
            waiting += kind_of(row).needs(row)
            waiting += Group.objects.filter(
                id__in=row.named_groups if isinstance(row, Policy) else getattr(row, "groups", ())
            )
    return [found[mention] for mention in sorted(found)]


class _Parameters:
    def __init__(self) -> None:
        self.declared: dict[str, dict[str, str]] = {}

    def declare(self, wanted_name: str, **fields: str) -> str:
        """The name of a parameter with these fields. Definitions that need the same one share it."""
        stem = re.sub("[^a-z0-9]+", "_", wanted_name.lower())[:150]
        stem = stem if stem[0].isalpha() else f"secret_{stem}"
        names = (stem if number == 1 else f"{stem}_{number}" for number in count(1))
        return next(name for name in names if self.declared.setdefault(name, fields) == fields)

    def reference(self, row: Definition, name: str, kind: str = "secret") -> str:
        """To a parameter for one value of the row. It has no default, so the value is in no file."""
        return reference_to(self.declare(f"{row.id}_{name}", kind=kind, description=f"{name} of {row.mention}"))


def _values(row: Definition, parameters: _Parameters) -> dict[str, Any]:
    kind = kind_of(row)
    serializer = kind.serializer(row)
    values: dict[str, Any] = {"id": row.id}
    for name in [name for name in kind.fields if name not in kind.kept_if_left_out]:
        if name not in row.secret_fields:
            value = getattr(row, name) if serializer.fields[name].write_only else serializer.data[name]
            if value != kind.default(name) or serializer.fields[name].required:
                values[name] = escape(value)
        elif isinstance(row, StoredToolset) and name in SETTING_FIELDS and (settings := getattr(row, name)):
            # As a secret, a plain setting would be hidden from the model.
            kinds = {key: "secret" if row.is_secret(key, value) else "text" for key, value in settings.items()}
            values[name] = {key: parameters.reference(row, key, kind) for key, kind in kinds.items()}
        elif getattr(row, name):
            values[name] = parameters.reference(row, name)
    if isinstance(row, StoredToolset):
        values |= {
            name: _with_parameters(row, name, values[name], parameters) for name in row.address_fields if name in values
        }
        # No harness could install a file of that length, so whoever installs it says where the spec is.
        if "spec" in values and (len(values["spec"]) > MAX_LENGTH or len(write_yaml(values)) > MAX_LENGTH):
            del values["spec"]
            values["spec_url"] = parameters.reference(row, "spec_url", "text")
    if "provider" in values:
        values |= _model_as_parameters("", serializer.data, parameters)
    if "fallbacks" in values:
        values["fallbacks"] = [
            _model_as_parameters("fallback_", each, parameters) for each in serializer.data["fallbacks"]
        ]
    return values


def _model_as_parameters(prefix: str, chosen: Any, parameters: _Parameters) -> dict[str, str]:
    provider = parameters.declare(f"{prefix}provider", kind="provider", default=chosen["provider"])
    model = parameters.declare(f"{prefix}model", kind="model", provider=provider, default=chosen["model"])
    return {"provider": reference_to(provider), "model": reference_to(model)}


def _with_parameters(row: StoredToolset, field: str, value: Any, parameters: _Parameters) -> Any:
    """The command, arguments or URL, with a secret parameter for each mask."""
    names = (f"{field} key" if number == 1 else f"{field} key {number}" for number in count(1))

    def filled(text: str) -> str:
        # A dollar sign before a reference is doubled.
        return re.sub(rf"(\$*){MASK}", lambda found: found[1] * 2 + parameters.reference(row, next(names)), text)

    return list(map(filled, value)) if isinstance(value, list) else filled(value)
