"""A session's Changes tab, and its patch as a download."""

from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render

from agents.workspaces.models import Workspace
from primer_site.core import access, views
from primer_site.core.errors import Refusal
from primer_site.core.files.downloads import download_headers
from primer_site.core.runtime.event_loop import db
from primer_site.core.text import MAX_SEARCH_LENGTH, storable
from primer_site.core.web.deferred_response import DeferredResponse
from sessions import changes
from sessions.views import SessionPage


class Changes(SessionPage):
    @property
    def search_text(self) -> str:
        return storable(self.request.GET.get("q", "").strip()[:MAX_SEARCH_LENGTH])

    def get(self, request: HttpRequest, pk: str) -> HttpResponseBase:
        session = self.session
        context = {
            "view": self,
            "session": session,
            "frame": "workspaces/fragment.html" if views.is_htmx(request) else "sessions/changes_page.html",
            "paging_path": request.path,
            "is_partial": changes.is_partial(session, self.user),
            "may_see_writes": access.restrict(Workspace, self.user).filter(pk=session.workspace_id).exists(),
        }

        async def produce() -> HttpResponseBase:
            try:
                found = await changes.page_of_changes(session, self.user, request.GET.get("page", ""), self.search_text)
            except Refusal as refusal:
                found = {"problem": refusal.detail}
            return await db(render, request, "sessions/changes.html", context | found)

        return DeferredResponse(produce)


class Patch(SessionPage):
    def get(self, request: HttpRequest, pk: str) -> HttpResponseBase:
        session = self.session

        async def produce() -> HttpResponseBase:
            try:
                patch = await changes.patch_of(session, self.user, without_ignored="without_ignored" in request.GET)
            except Refusal as refusal:
                return HttpResponse(refusal.detail, "text/plain; charset=utf-8", refusal.status)
            return HttpResponse(patch, headers=download_headers(f"{session.pk}.patch"))

        return DeferredResponse(produce)
