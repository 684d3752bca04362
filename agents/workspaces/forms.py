from posixpath import join
from typing import Any

from django import forms

from agents.workspaces import writing
from agents.workspaces.models import Workspace
from primer_site.core.forms import DefinitionForm
from primer_site.core.models import Role, User


class WorkspaceForm(DefinitionForm):
    class Meta:
        model = Workspace
        fields = ["id", "network_allowed"]

    def __init__(self, *args: Any, user: User, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.instance._state.adding:
            self.instance.owner = user
        if not user.has_role(Role.ADMIN):
            del self.fields["network_allowed"]


class FilesInput(forms.FileInput):
    allow_multiple_selected = True


class FilesField(forms.FileField):
    widget = FilesInput

    def clean(self, data: Any, initial: Any = None) -> list[Any]:
        clean_one = super().clean
        return [clean_one(upload) for upload in data or [None]]


class UploadForm(forms.Form):
    uploads = FilesField(
        label="Files",
        allow_empty_file=True,
        help_text=f"Up to {writing.MAX_FILE_BYTES // 2**20} MB each. A file of the same name is replaced.",
    )
    path = forms.CharField(label="Folder", required=False, help_text="Blank for the top. A missing folder is made.")

    def store(self, workspace: Workspace, user: User) -> None:
        uploads = {join(self.cleaned_data["path"], upload.name): upload for upload in self.cleaned_data["uploads"]}
        writing.check_all_fit(workspace, {path: upload.size for path, upload in uploads.items()})
        for path, upload in uploads.items():
            writing.write_file(workspace, path, upload.read(), user)
