"""What every console form shares."""

from typing import Any

from django import forms
from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from django.http import QueryDict

from primer_site.core.models import User
from primer_site.core.text import parse_json
from primer_site.core.web.concurrent_edits import EditForm
from primer_site.core.web.numbers import NumberField

# For text that is no prose, such as an id or a URL.
PLAIN = {"spellcheck": "false", "autocomplete": "off", "autocapitalize": "none"}


def secret_input(is_stored: bool = False) -> forms.PasswordInput:
    """A secret is never sent back, so the browser keeps what was typed when the form returns with an error."""
    hint = {"placeholder": "Stored. Leave it blank to keep it"} if is_stored else {}
    return forms.PasswordInput({"autocomplete": "new-password", "hx-preserve": "true"} | hint)


def _with_unix_newlines(data: QueryDict) -> QueryDict:
    normalised = QueryDict(mutable=True)
    for name, values in data.lists():
        normalised.setlist(name, [value.replace("\r\n", "\n") for value in values])
    return normalised


class ConsoleForm(forms.BaseForm):
    """Every number field in it reads numbers as people type them."""

    # Whether the browser keeps what is typed until it is saved. Only for a form whose secrets are all password inputs.
    keeps_draft = False

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name, field in self.fields.items():
            # Django's float and decimal fields are kinds of its integer field.
            if isinstance(field, forms.IntegerField) and not field.widget.is_hidden:
                self.fields[name] = NumberField(field)


class DefinitionForm(EditForm, ConsoleForm, forms.ModelForm):
    """Edits a Definition. The rules are the model's, and saving goes through its `commit`."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if isinstance(self.data, QueryDict):
            # Browsers send CRLF for each line break, which would count against limits and show up in diffs.
            self.data = _with_unix_newlines(self.data)
        if id_field := self.fields.get("id"):
            id_field.label = "ID"
            id_field.disabled = not self.instance._state.adding
            id_field.widget.attrs.update(PLAIN)
            id_field.help_text = (
                "An ID cannot be changed."
                if id_field.disabled
                else "Lowercase letters, digits, - and _. Leave it blank to have one made. It cannot be changed later."
            )

    def commit(self, actor: User) -> Any:
        """Save the valid form. FormView shows a ValidationError or Conflict raised here on the form."""
        with self.saving():
            self.instance.commit(actor)
        return self.instance

    def _update_errors(self, errors: ValidationError) -> None:
        numbers = [name for name, field in self.fields.items() if isinstance(field, NumberField)]
        if self.errors.keys() & numbers and hasattr(errors, "error_dict"):
            # The model takes a number that could not be read for none, and may ask for another in its place.
            blank = [name for name in numbers if self.cleaned_data.get(name) is None]
            errors = ValidationError({name: each for name, each in errors.error_dict.items() if name not in blank})
        # Django would swap the model's words for the field's, such as "Enter a valid JSON.", where their codes match.
        self.add_error(None, errors)

    def add_error(self, field: str | None, error: Any) -> None:
        # A model may complain about a field that this form leaves out, where Django would raise ValueError.
        if field is None and isinstance(error, ValidationError) and hasattr(error, "error_dict"):
            for name, errors in error.error_dict.items():
                # The model reads a field that the form refused as empty, and would complain of that too.
                if name == NON_FIELD_ERRORS or name not in self.errors:
                    super().add_error(name if name in self.fields else NON_FIELD_ERRORS, ValidationError(errors))
        else:
            super().add_error(field, error)


class TypedText(forms.CharField):
    def to_python(self, value: Any) -> str:
        return (super().to_python(value) or "").replace("\r\n", "\n")


def tool_arguments_in(text: str) -> dict[str, Any]:
    try:
        arguments = parse_json(text.removeprefix("\ufeff"))
    except ValueError as error:
        raise forms.ValidationError(f"The arguments are not usable JSON: {error}.") from None
    if not isinstance(arguments, dict):
        raise forms.ValidationError("The arguments must be a JSON object.")
    return arguments
