"""The editor's YAML as an edit form, with a field for each of the graph's settings."""

import json
from contextlib import suppress
from typing import Any

from django import forms

from primer_site.core.formats.yaml_files import YamlError, clean_text, read_yaml, write_yaml
from primer_site.core.web.concurrent_edits import OPENED_WITH, EditForm
from sessions.graphs.models import SETTINGS, Graph
from sessions.graphs.source import source_of


class SettingsForm(EditForm, forms.Form):
    def __init__(self, stored: Graph, edited: Graph | None = None, opened_with: str = "") -> None:
        self.instance, self.edited = stored, edited
        super().__init__(edited and _as_texts(edited) | {OPENED_WITH: opened_with}, initial=_as_texts(stored))
        self.fields = {name: forms.Field(label=name, widget=forms.Textarea) for name in SETTINGS}

    def _post_clean(self) -> None:
        """The editor has checked the graph itself."""

    def merged_source(self) -> str:
        """The text that was typed, with each setting that only someone else changed as they left it."""
        assert self.edited
        theirs = [name for name in self.unedited if self.data[name] != self.initial[name]]
        if not theirs:
            return self.edited.source
        merged = Graph(
            id=self.edited.id, **self.edited.settings() | {name: getattr(self.instance, name) for name in theirs}
        )
        merged.source = self.edited.source
        # Where the lines cannot be spliced, as in a text that is one line of JSON, source_of writes it anew.
        with suppress(YamlError):
            for name in theirs:
                merged.source = _with_setting(merged.source, name, source_of(self.instance), getattr(merged, name))
        return source_of(merged)


def _as_texts(graph: Graph) -> dict[str, str]:
    # Through JSON, which makes a default role plain text.
    settings = json.loads(json.dumps(graph.settings()))
    return {name: write_yaml(value).removesuffix("\n") for name, value in settings.items()}


def _with_setting(text: str, name: str, their_text: str, value: Any) -> str:
    """Only that setting's lines are replaced, so that the comments of both texts last."""
    lines, their_lines = (clean_text(each).rstrip("\n").split("\n") for each in (text, their_text))
    theirs = their_lines[_lines_of(name, their_text)] or write_yaml({name: value}).splitlines()
    lines[_lines_of(name, text)] = theirs
    return "\n".join(lines) + "\n"


def _lines_of(name: str, text: str) -> slice:
    """For a setting that the text leaves out, an empty slice at its end."""
    lines = text.rstrip("\n").split("\n")
    starts = {key: part.line - 1 for key, part in read_yaml(text).parts.items()}
    start = starts.get(name, len(lines))
    end = min((line for line in starts.values() if line > start), default=len(lines))
    # A comment above the next setting belongs to that one.
    while end > start + 1 and lines[end - 1][:1] in ("", "#"):
        end -= 1
    return slice(start, end)
