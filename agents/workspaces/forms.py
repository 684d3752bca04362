from collections.abc import Collection
from posixpath import join
from typing import Any, cast

from django import forms

from agents.workspaces import writing
from agents.workspaces.models import Repository, Workspace
from primer_site.core import access
from primer_site.core.forms import PLAIN, DefinitionForm, secret_input
from primer_site.core.models import Role, User


class RepositoryForm(DefinitionForm):
    token = forms.CharField(
        required=False,
        help_text="For a private repository over HTTPS: TOKEN or USER:TOKEN. No agent or command ever sees it.",
    )
    forget_token = forms.BooleanField(required=False, label="Remove the stored token")

    class Meta:
        model = Repository
        fields = ["id", "url", "token", "forget_token", "groups"]
        widgets = {"url": forms.TextInput(PLAIN | {"placeholder": "https://github.com/acme/shop.git"})}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial["token"] = ""
        self.fields["token"].widget = secret_input(is_stored=bool(self.instance.token))
        if not self.instance.token:
            self.fields["forget_token"].widget = forms.HiddenInput()

    def must_have_seen(self) -> Collection[str]:
        return ["url"] if self["token"].data else []

    def clean(self) -> dict[str, Any]:
        super().clean()
        typed = self.cleaned_data
        self.instance.secrets_given = ["token"] if typed.get("token") else []
        typed["token"] = typed.get("token") or ("" if typed.get("forget_token") else self.instance.token)
        return typed


class WorkspaceForm(DefinitionForm):
    class Meta:
        model = Workspace
        fields = ["id", "repository", "ref", "network_allowed"]
        widgets = {"ref": forms.TextInput(PLAIN)}

    def __init__(self, *args: Any, user: User, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.instance._state.adding:
            self.instance.owner = user
        repository = cast(forms.ModelChoiceField, self.fields["repository"])
        repository.queryset, repository.empty_label = access.restrict(Repository, user, access.USE), "None: start empty"
        if not (self.instance._state.adding and (self.is_bound or repository.queryset.exists())):
            del self.fields["repository"], self.fields["ref"]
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
