"""The pages of collections."""

from typing import Any

from django.contrib import messages
from django.db.models import Count, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse_lazy

from agents.knowledge import documents, hits, limits, syncing
from agents.knowledge.forms import CollectionForm, OperatorsCollectionForm
from agents.knowledge.models import Collection, Document
from agents.models import Agent
from primer_site.core import access, views
from primer_site.core.models import Job, Role
from primer_site.core.runtime.jobs import UNFINISHED
from primer_site.core.text import storable


class CollectionList(views.ListView):
    template_name = "knowledge/list.html"
    search_fields = ["id", "description"]

    def get_queryset(self) -> QuerySet[Collection]:
        failed = Count("documents", filter=Q(documents__status=Document.Status.FAILED))
        return access.restrict(Collection, self.user).annotate(size=Count("documents"), failed=failed).order_by("id")


class ByRole(views.RoleRequired):
    role = Role.OPERATOR

    def get_form_class(self) -> Any:
        return CollectionForm if self.user.has_role(Role.ADMIN) else OperatorsCollectionForm


class CollectionCreate(ByRole, views.CreateView):
    pass


class CollectionEdit(ByRole, views.UpdateView):
    model = Collection


class CollectionDelete(views.DeleteView):
    role = Role.OPERATOR
    model = Collection
    template_name = "knowledge/confirm_delete.html"
    success_url = reverse_lazy("knowledge:list")


class CollectionPage(views.ListView):
    template_name = "knowledge/detail.html"
    search_fields = ["path"]
    filters = [views.Filter("status", "Status", Document.Status.choices)]

    def get_queryset(self) -> QuerySet[Document]:
        self.collection = access.find(Collection, self.user, pk=self.kwargs["pk"])
        return self.collection.documents.all()

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        collection = self.collection
        counts = dict(collection.documents.order_by().values_list("status").annotate(Count("id")))
        is_syncing = Job.objects.filter(id=collection.sync_job_id, status__in=UNFINISHED).exists()
        return super().get_context_data(
            collection=collection,
            counts=counts,
            total=sum(counts.values()),
            done=sum(counts.values()) - counts.get(Document.Status.QUEUED, 0),
            is_syncing=is_syncing or bool(collection.source and not (collection.synced_at or collection.sync_problem)),
            may_edit=access.may(self.user, access.CHANGE, collection),
            agents=access.restrict(Agent, self.user).filter(collections__overlaps=[collection.id]).only("id"),
            **kwargs,
        )


class Search(views.RoleRequired):
    def get(self, request: HttpRequest, pk: str) -> HttpResponse:
        collection = access.find(Collection, self.user, pk=pk)
        if not (query := storable(request.GET.get("ask", "")).strip()[: limits.MAX_QUERY_LENGTH]):
            return HttpResponse()

        def respond(found: list[hits.Hit], note: str) -> HttpResponse:
            return render(request, "knowledge/hits.html", {"hits": found, "note": note})

        return hits.once_found(collection, query, hits.HITS_FOR_AGENTS, self.user, respond)


class Sync(views.RoleRequired):
    role = Role.OPERATOR

    def post(self, request: HttpRequest, pk: str) -> HttpResponse:
        collection = access.find(Collection, self.user, access.CHANGE, pk=pk)
        if collection.source:
            syncing.start_sync(pk, self.user)
        else:
            messages.error(request, "It has no source.")
        return views.go_to(request, collection.get_absolute_url())


class DocumentDelete(views.DeleteView):
    role = Role.OPERATOR
    model = Document
    template_name = "knowledge/confirm_delete.html"

    def get_queryset(self) -> QuerySet[Document]:
        return Document.objects.filter(collection=self.kwargs["collection_id"])

    def remove(self) -> None:
        documents.delete_document(self.object, self.user)

    def get_success_url(self) -> str:
        return self.object.collection.get_absolute_url()
