from posixpath import basename
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse_lazy

from agents.skills import files
from agents.skills.forms import SkillForm, UploadForm
from agents.skills.models import Skill
from primer_site.core import views
from primer_site.core.files.downloads import download_headers
from primer_site.core.files.zips import zipped
from primer_site.core.models import Role

MAX_SHOWN_OF_FILE = 100_000


class SkillList(views.ListView):
    role = Role.OPERATOR
    queryset = Skill.objects.defer("instructions", "files")
    template_name = "skills/list.html"
    search_fields = ["id", "description"]


class SkillPage(views.RoleRequired):
    role = Role.OPERATOR

    def get(self, request: HttpRequest, pk: str) -> HttpResponse:
        skill = get_object_or_404(Skill, pk=pk)
        sizes = {path: len(files.as_bytes(content)) for path, content in skill.files.items()}
        context = {"skill": skill, "sizes": sorted(sizes.items()), "agents": skill.agents.only("name")}
        return render(request, "skills/detail.html", context)


class SkillFile(views.RoleRequired):
    """Text is shown on a page, and anything else is downloaded."""

    role = Role.OPERATOR

    def get(self, request: HttpRequest, pk: str) -> HttpResponse:
        skill, path = get_object_or_404(Skill, pk=pk), request.GET.get("path", "")
        if (content := skill.files.get(path)) is None:
            raise Http404("The skill has no such file.")
        if isinstance(content, str) and len(content) <= MAX_SHOWN_OF_FILE:
            return render(request, "skills/file.html", {"skill": skill, "path": path, "text": content})
        return HttpResponse(files.as_bytes(content), headers=download_headers(basename(path)))


class SkillDownload(views.RoleRequired):
    role = Role.OPERATOR

    def get(self, request: HttpRequest, pk: str) -> HttpResponse:
        archive = zipped(pk, get_object_or_404(Skill, pk=pk).folder())
        return HttpResponse(archive, headers=download_headers(f"{pk}.zip", "application/zip"))


class SkillCreate(views.CreateView):
    role = Role.OPERATOR
    form_class = SkillForm
    template_name = "skills/form.html"


class SkillEdit(views.UpdateView):
    role = Role.OPERATOR
    model = Skill
    form_class = SkillForm
    template_name = "skills/form.html"


class SkillUpload(views.FormView):
    role = Role.OPERATOR
    form_class = UploadForm
    template_name = "skills/upload.html"
    title = "Upload a skill"
    submit_label = "Upload"

    def get_initial(self) -> dict[str, Any]:
        return {"replace": "replace" in self.request.GET}

    def get_success_message(self) -> str:
        return f"Skill “{self.object}” was uploaded."

    def get_success_url(self) -> str:
        return self.object.get_absolute_url()


class SkillDelete(views.DeleteView):
    role = Role.OPERATOR
    model = Skill
    success_url = reverse_lazy("skills:list")
