"""Saving only what was edited, when someone else may have changed the same thing meanwhile.

A form carries a digest of each field as it was shown. When it comes back, a field that still matches its digest takes
the value that is stored by then. A field that both people changed is a clash, which is shown and not saved.
"""

import copy
import hashlib
import json
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from django import forms
from django.db import transaction
from django.utils.crypto import salted_hmac
from django.utils.text import Truncator, capfirst

from primer_site.core.errors import Conflict
from primer_site.core.models import AuditEntry

# The name of the hidden input.
OPENED_WITH = "opened_with"
DIGEST_LENGTH = 24
LONGEST_VALUE_SHOWN = 2_000


class MergedField(forms.BoundField):
    form: "EditForm"

    @property
    def data(self) -> Any:
        """What is validated, saved and shown again: the merged value where there is one, else what was posted."""
        return self.form.merged.get(self.name, super().data)


class EditForm(forms.BaseForm):
    """Its `initial` must be what is stored now. A post without the hidden input is taken as it is."""

    bound_field_class = MergedField
    # Lists that are merged item by item, and so never clash. A multiple choice is, without being named here.
    merged_by_item: Sequence[str] = ()
    instance: Any = None

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.merged: dict[str, Any] = {}
        self.unedited: list[str] = []
        self.clashes: list[str] = []
        self.changed_by_others: list[str] = []
        self._row_as_read = copy.deepcopy(_columns_of(self.instance)) if self.instance else {}
        self._secrets = {name: self._row_as_read[name] for name in getattr(self.instance, "secret_fields", ())}

    @property
    def is_new(self) -> bool:
        return self.instance is not None and self.instance._state.adding

    @property
    def opened_with(self) -> str:
        """The value of the hidden input."""
        return json.dumps({field.name: self._digests(field) for field in self._editable()}, separators=(",", ":"))

    def full_clean(self) -> None:
        if not self.is_bound or self.is_new or not self.data.get(OPENED_WITH):
            super().full_clean()
            return
        opened = _parsed(self.data[OPENED_WITH])
        if opened is not None:
            self._merge(opened)
        super().full_clean()
        if opened is None:
            self.add_error(None, "Not saved yet: part of this form was damaged. Check every field, then save again.")
        elif self.clashes:
            self._report_clashes()
        elif unseen := [name for name in self.changed_by_others if name in self.must_have_seen()]:
            self._report_unseen(unseen)

    def must_have_seen(self) -> Collection[str]:
        """The fields that this edit relies on without changing them. A secret is typed for the address on the page."""
        gives_a_secret = any(name in self.fields and name not in self.unedited for name in self._secrets)
        return getattr(self.instance, "address_fields", ()) if gives_a_secret else ()

    def _editable(self) -> list[forms.BoundField]:
        return [field for field in self if not field.field.disabled]

    def _is_merged_by_item(self, field: forms.BoundField) -> bool:
        is_choices = isinstance(field.field, forms.MultipleChoiceField | forms.ModelMultipleChoiceField)
        return is_choices or field.name in self.merged_by_item

    def _digests(self, field: forms.BoundField) -> list[str]:
        """Of each item, for a list that is merged by item. Else of the value shown, then of any secret behind it."""
        if self._is_merged_by_item(field):
            return [_digest(field, item) for item in _stored(field) or ()]
        digests = [_digest(field, _stored(field))]
        if field.name in self._secrets:
            # With a key, so that a page gives no way to test a guess.
            digests.append(salted_hmac("primer.edits", repr(self._secrets[field.name])).hexdigest()[:DIGEST_LENGTH])
        return digests

    def _merge(self, opened: dict[str, list[str]]) -> None:
        for field in self._editable():
            typed, then, now = field.data, opened.get(field.name), self._digests(field)
            if then is not None and self._is_merged_by_item(field):
                self.merged[field.name] = _merge_items(field, set(then), typed or ())
            # A field that the page did not have cannot have been edited.
            elif not then or _digest(field, typed) == then[0]:
                self.merged[field.name] = _stored(field)
                self.unedited.append(field.name)
                if then and now != then:
                    self.changed_by_others.append(field.name)
            elif now != then and _digest(field, typed) != now[0]:
                self.clashes.append(field.name)

    def _post_clean(self) -> None:
        # Cleaning trims text and drops blanks, which must not alter a stored value that nobody edited.
        for name in self.unedited:
            field = self[name]
            is_column = name in self._row_as_read and field.initial == self._row_as_read[name]
            if is_column and name in self.cleaned_data and self.cleaned_data[name] == field.field.clean(field.data):
                self.cleaned_data[name] = field.initial
        super()._post_clean()  # type: ignore[misc]

    def _report_clashes(self) -> None:
        labels = ", ".join(str(self[name].label) for name in self.clashes)
        self.add_error(
            None,
            f"Not saved yet: {self.last_editor() or 'someone'} saved a change while you were editing. You both changed "
            f"{labels}. Any other change of theirs is now filled in. Save again to put yours in place of theirs.",
        )
        self._show_their_values(self.clashes)

    def _report_unseen(self, names: list[str]) -> None:
        editor = self.last_editor() or "someone"
        self.add_error(None, f"Not saved yet: {editor} saved a change that bears on yours. Check it, then save again.")
        self._show_their_values(names)

    def _show_their_values(self, names: list[str]) -> None:
        for name in names:
            theirs = "a secret that is not shown" if name in self._secrets else _in_words(self[name])
            self.add_error(name, f"{self[name].label} was changed meanwhile to {theirs}.")

    def last_editor(self) -> str:
        if self.instance is None:
            return ""
        kind = getattr(self.instance, "id_prefix", self.instance._meta.model_name)
        entries = AuditEntry.objects.filter(kind=kind, object_id__in=[str(self.instance.pk), str(self.instance)])
        return entries.values_list("actor", flat=True).first() or ""

    def lock_row(self) -> Any:
        """The stored row, locked in the way that saving it locks it."""
        return self.instance.lock(self.instance.pk)

    @contextmanager
    def saving(self) -> Iterator[None]:
        """Goes around the save of the instance. It takes in what others saved while this request was being read."""
        with transaction.atomic():
            if not self.is_new and (stored := self.lock_row()):
                self._catch_up(_columns_of(stored))
            yield

    def _catch_up(self, stored: dict[str, Any]) -> None:
        for name, mine in _columns_of(self.instance).items():
            # Compared as text, since to Python 1 equals true.
            read, theirs = repr(self._row_as_read[name]), repr(stored[name])
            if theirs in (read, repr(mine)):
                continue
            column = self.instance._meta.get_field(name)
            if repr(mine) != read or column.name in self.must_have_seen():
                label = capfirst(column.verbose_name)
                raise Conflict(f"Not saved yet: someone changed {label} in the same moment. Save again to see how.")
            setattr(self.instance, name, stored[name])


def _columns_of(row: Any) -> dict[str, Any]:
    return {field.attname: field.value_from_object(row) for field in row._meta.concrete_fields}


def _parsed(text: str) -> dict[str, list[str]] | None:
    try:
        opened = json.loads(text)
    except (ValueError, RecursionError):
        return None
    is_usable = isinstance(opened, dict) and all(
        isinstance(digests, list) and all(isinstance(digest, str) for digest in digests) for digests in opened.values()
    )
    return opened if is_usable else None


def _stored(field: forms.BoundField) -> Any:
    """The stored value, in the form in which it would be posted."""
    return field.field.prepare_value(field.initial)


def _merge_items(field: forms.BoundField, opened: set[str], typed: Sequence[Any]) -> list[Any]:
    """So an item that someone else removed does not come back with an unrelated tick."""
    ticked = {_digest(field, item): item for item in typed}
    stored = {_digest(field, item): item for item in _stored(field) or ()}
    kept = {digest: item for digest, item in stored.items() if digest in ticked or digest not in opened}
    return list((kept | {digest: item for digest, item in ticked.items() if digest not in opened}).values())


def _digest(field: forms.BoundField, value: Any) -> str:
    text = json.dumps(_comparable(field.field.widget, value), sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:DIGEST_LENGTH]


def _comparable(widget: forms.Widget, value: Any) -> Any:
    """The same for a stored value and for what a browser posts when nobody has touched it."""
    if isinstance(widget, forms.CheckboxInput):
        return bool(value)
    if isinstance(value, list | tuple):
        return [each for item in value if (each := _comparable(widget, item))] or ""
    if isinstance(value, dict):
        return {name: each for name, item in value.items() if (each := _comparable(widget, item))} or ""
    text = "" if value is None else str(widget.format_value(value) if isinstance(value, datetime) else value)
    # Browsers send each line break as CRLF, and a one-line input drops it.
    return re.sub(r"\r\n?|\n", "" if isinstance(widget, forms.TextInput) else "\n", text)


def _in_words(field: forms.BoundField) -> str:
    value = _stored(field)
    if isinstance(field.field.widget, forms.CheckboxInput):
        return "on" if value else "off"
    if value is None or value in ("", [], {}):
        return "blank"
    if isinstance(field.field, forms.ChoiceField):
        choices: Any = field.field.choices
        value = next((label for choice, label in choices if str(choice) == str(value)), value)
    return f"“{Truncator(_as_text(value)).chars(LONGEST_VALUE_SHOWN)}”"


def _as_text(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name}: {item}" for name, item in value.items())
    return "\n".join(map(_as_text, value)) if isinstance(value, list) else str(value)
