from typing import Any

from django import forms
from django.conf import settings
from django.core.exceptions import ValidationError

from agents.skills import limits
from agents.skills.models import Skill
from agents.skills.uploads import store_upload
from agents.workspaces.forms import FilesInput
from primer_site.core.forms import DefinitionForm
from primer_site.core.models import User


class SkillForm(DefinitionForm):
    """Its files stay as they are. An upload replaces them."""

    keeps_draft = True

    class Meta:
        model = Skill
        fields = ["id", "description", "instructions"]
        widgets = {
            "description": forms.Textarea({"rows": 2}),
            "instructions": forms.Textarea({"rows": 14, "class": "mono"}),
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["instructions"].strip = False  # type: ignore[attr-defined]


class UploadForm(forms.Form):
    file = forms.FileField(
        label="SKILL.md or a zip",
        required=False,
        widget=forms.FileInput({"accept": ".md,.zip,.skill"}),
        help_text=f"Up to {limits.MAX_FILES} files and {limits.MAX_BYTES // 2**20} MB. Hidden files are left out.",
    )
    folder = forms.Field(
        label="Or a folder",
        required=False,
        widget=FilesInput({"webkitdirectory": True}),
        help_text=f"The one with SKILL.md. With over {settings.DATA_UPLOAD_MAX_NUMBER_FILES} files, zip it first.",
    )
    # A path a line, in the order of the folder's files. Django keeps only the last part of an upload's name.
    paths = forms.CharField(required=False, strip=False, widget=forms.HiddenInput)
    replace = forms.BooleanField(required=False, label="Replace the skill of the same name, with all its files")

    def commit(self, actor: User) -> Skill:
        file, folder, paths = (self.cleaned_data[name] for name in ("file", "folder", "paths"))
        if bool(file) == bool(folder):
            raise ValidationError("Choose either a file or a folder.")
        if folder and len(folder) != len(paths.splitlines()):
            raise ValidationError("The folder's layout did not arrive. Choose it again, or upload it as a zip.")
        uploads = {file.name: file} if file else dict(zip(paths.splitlines(), folder, strict=True))
        return store_upload(uploads, actor, self.cleaned_data["replace"])[0]
