from typing import Any

from django import forms
from django.db.models import QuerySet
from django.urls import reverse_lazy

from agents.memory.forms import MemoryForm
from agents.memory.models import Memory
from primer_site.core import access, views

LIST_URL = reverse_lazy("memory:list")


class MemoryList(views.ListView):
    template_name = "memory/list.html"
    search_fields = ["text", "end_user"]

    def get_queryset(self) -> QuerySet[Memory]:
        """The user's own come before those of their customers."""
        return access.restrict(Memory, self.user).order_by("end_user", "-created_at", "id")

    def get_filters(self) -> list[views.Filter]:
        agents = self.get_queryset().order_by("agent_id").values_list("agent_id", "agent__name").distinct()
        return [views.Filter("agent", "Agent", [(agent_id, name or agent_id) for agent_id, name in agents])]


class MemoryEdit(views.UpdateView):
    model = Memory
    form_class = MemoryForm
    success_url = LIST_URL
    title = "Edit this memory"

    def get_success_message(self) -> str:
        return "The memory was saved."


class MemoryDelete(views.DeleteView):
    model = Memory
    template_name = "memory/confirm_delete.html"
    success_url = LIST_URL

    def remove(self) -> None:
        self.object.delete()

    def get_success_message(self) -> str:
        return "The memory was deleted."


class MemoryClear(views.FormView):
    form_class = forms.Form
    template_name = "memory/confirm_delete.html"
    success_url = LIST_URL
    title = "Delete all that agents remember of you?"
    submit_label = "Delete all"
    success_message = "Your memories were deleted."

    def save(self, form: Any) -> None:
        access.restrict(Memory, self.user, access.CHANGE).filter(end_user="").delete()
