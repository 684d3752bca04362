from django import forms

from chats.models import MAX_TITLE_LENGTH
from primer_site.core.edits import EditForm


class RenameForm(EditForm, forms.Form):
    title = forms.CharField(max_length=MAX_TITLE_LENGTH, widget=forms.TextInput({"autocomplete": "off"}))
