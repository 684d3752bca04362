"""A workspace's files and changes. Each is a page, and a fragment for another page to embed when HTMX asks."""

from functools import cached_property
from itertools import accumulate
from posixpath import dirname, join, splitext
from typing import Any
from urllib.parse import urlencode

from django import forms
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, render
from django.views import generic
from django_htmx.http import trigger_client_event

from agents.workspaces import files, writing
from agents.workspaces.access import listed_for
from agents.workspaces.downloads import IMAGE_TYPES, download
from agents.workspaces.forms import UploadForm
from agents.workspaces.models import Workspace
from agents.workspaces.paths import FileError
from agents.workspaces.previews import preview_of
from agents.workspaces.tables import tables_in
from primer_site.core import access, views
from primer_site.core.documents.reader import NotRead
from primer_site.core.paging import page_of

FILES_PER_PAGE = 100
CHANGES_PER_PAGE = 20
CHANGE_FILTERS = ("path", "transcript_id", "run_id", "call_id")


class InWorkspace(views.RoleRequired):
    needs = access.VIEW

    @cached_property
    def workspace(self) -> Workspace:
        return access.find(Workspace.objects.select_related("owner"), self.user, self.needs, pk=self.kwargs["pk"])

    @property
    def path(self) -> str:
        return self.request.GET.get("path", "")


class Panel(InWorkspace, generic.TemplateView):
    @property
    def search_text(self) -> str:
        return self.request.GET.get("q", "").strip()[: views.MAX_SEARCH_LENGTH]

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        frame = "workspaces/fragment.html" if views.is_htmx(self.request) else "workspaces/page.html"
        kwargs["may_write"] = access.may(self.user, access.USE, self.workspace)
        return super().get_context_data(frame=frame, workspace=self.workspace, paging_path=self.request.path, **kwargs)


class Browser(Panel):
    template_name = "workspaces/files.html"

    def get(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        workspace = get_object_or_404(listed_for(self.user), pk=kwargs["pk"])
        if access.may(self.user, access.VIEW, workspace):
            return super().get(request, *args, **kwargs)
        return render(request, "workspaces/settings_only.html", {"workspace": workspace})

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        try:
            return super().get_context_data(**self.look())
        except FileError as error:
            return super().get_context_data(problem=error.detail)

    def look(self) -> dict[str, Any]:
        root = self.workspace.folder()
        entry = files.describe(root, self.path)
        names = entry.path.split("/") if entry.path else []
        found = {"entry": entry, "crumbs": list(zip(names, accumulate(names, join), strict=True))}
        if entry.kind != "folder":
            return found | {"preview": preview_of(root, entry.path)}
        wanted = self.search_text.casefold()
        matching = [each for each in files.list_folder(root, entry.path) if wanted in each.name.casefold()]
        return found | {"page": page_of(matching, self.request.GET.get("page", ""), FILES_PER_PAGE)}


class Changes(Panel):
    template_name = "workspaces/changes.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        query = self.request.GET
        narrowed = {name: query.getlist(name) for name in CHANGE_FILTERS if name in query}
        changes = self.workspace.changes.filter(
            path__icontains=self.search_text, **{f"{name}__in": values for name, values in narrowed.items()}
        )
        return super().get_context_data(
            page=page_of(changes, query.get("page", ""), CHANGES_PER_PAGE), narrowed=narrowed
        )


class Download(InWorkspace):
    def get(self, request: HttpRequest, pk: str) -> HttpResponseBase:
        try:
            return download(self.workspace, self.path)
        except FileError as error:
            raise Http404(error.detail) from None


class Image(InWorkspace):
    def get(self, request: HttpRequest, pk: str) -> HttpResponseBase:
        try:
            return download(self.workspace, self.path, IMAGE_TYPES[splitext(self.path)[1].lower()])
        except (FileError, KeyError):
            raise Http404("There is no such image.") from None


class TablePreview(InWorkspace):
    def get(self, request: HttpRequest, pk: str) -> HttpResponse:
        try:
            tables, more = tables_in(self.workspace.folder(), self.path)
        except (FileError, NotRead) as refusal:
            return render(request, "workspaces/table.html", {"problem": refusal.detail})
        return render(request, "workspaces/table.html", {"tables": tables, "more": more})


class FileDialog(InWorkspace, views.FormView):
    needs = access.USE

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(workspace=self.workspace, **kwargs)

    def folder_url(self, path: str) -> str:
        return f"{self.workspace.get_absolute_url()}?{urlencode({'path': path})}"

    def saved(self) -> HttpResponse:
        if "embedded" not in self.request.GET or not views.is_htmx(self.request):
            return super().saved()
        # The page around the browser stays, and its panels reload themselves.
        response = trigger_client_event(HttpResponse(status=204), "toast", {"text": self.get_success_message()})
        return trigger_client_event(response, "workspace-changed")


class Upload(FileDialog):
    template_name = "workspaces/upload.html"
    form_class = UploadForm
    title = "Upload files"
    submit_label = "Upload"
    success_message = "Uploaded."

    def get_initial(self) -> dict[str, Any]:
        return {"path": self.path}

    def save(self, form: UploadForm) -> None:
        form.store(self.workspace, self.user)
        self.success_url = self.folder_url(form.cleaned_data["path"])


class DeleteFile(FileDialog):
    template_name = "workspaces/confirm_delete_file.html"
    form_class = forms.Form
    submit_label = "Delete"
    success_message = "Deleted."

    @cached_property
    def files_inside(self) -> int | None:
        return writing.count_files_in(self.workspace, self.path)

    def get_title(self) -> str:
        return f"Delete this {'file' if self.files_inside is None else 'folder'}?"

    def save(self, form: forms.Form) -> None:
        change = writing.delete_file(self.workspace, self.path, self.user, recursive=True)
        self.success_url = self.folder_url(dirname(change.path))
