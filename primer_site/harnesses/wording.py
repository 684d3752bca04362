"""A plan's changes as lines of text, for the console and the shell alike."""

from typing import Any

from agents.diffs import Change as FieldChange
from agents.diffs import text_lines
from primer_site.core.formats.yaml_files import write_yaml
from primer_site.harnesses.applying import Change
from primer_site.harnesses.kinds import KINDS


def field_changes(change: Change) -> list[FieldChange]:
    # In the order of the kind's fields, since PostgreSQL reorders the keys of a job's result.
    order = next(kind.fields for kind in KINDS if kind.name == change.kind)
    pairs = {name: change.fields[name] for name in (*order, *change.fields) if name in change.fields}
    return [
        FieldChange(name, list(text_lines(_lines(before), _lines(after if after != before else "(a new secret)"))))
        for name, (before, after) in pairs.items()
    ]


def _lines(value: Any) -> list[str]:
    if value in (None, "", []):
        return []
    return (value if isinstance(value, str) else write_yaml(value)).splitlines()
