from django import forms

from chats.models import MAX_TITLE_LENGTH
from primer_site.core.web.concurrent_edits import EditForm


class RenameForm(EditForm, forms.Form):
    title = forms.CharField(max_length=MAX_TITLE_LENGTH, widget=forms.TextInput({"autocomplete": "off"}))


class DeleteVersionsForm(forms.Form):
    only_this = forms.BooleanField(required=False, label="Delete only this version, and keep the others")
