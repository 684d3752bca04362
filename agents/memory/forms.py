from django import forms

from agents.memory.models import MAX_TEXT_LENGTH, Memory, cleaned_text
from primer_site.core.models import User
from primer_site.core.web.concurrent_edits import EditForm


class MemoryForm(EditForm, forms.ModelForm):
    class Meta:
        model = Memory
        fields = ["text"]
        labels = {"text": "What it remembers"}
        help_texts = {"text": f"Up to {MAX_TEXT_LENGTH} characters."}
        widgets = {"text": forms.Textarea({"rows": 3})}

    def clean_text(self) -> str:
        return cleaned_text(self.cleaned_data["text"])

    def commit(self, actor: User) -> Memory:
        self.instance.rewrite(self.cleaned_data["text"])
        return self.instance
