"""The dialogs that edit a message and regenerate an answer."""

from functools import cached_property
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import get_object_or_404

from agents.models import Agent
from agents.runs.limits import MAX_MESSAGE_LENGTH
from agents.runs.models import Message, MessageRole
from chats.forks.forking import fork_chat
from chats.views import OwnChat
from primer_site.core import access
from primer_site.core.forms import TypedText
from primer_site.core.views import FormView, go_to

# What a person wrote, or an agent that handed the chat off. Not the answer to a question, nor a correction.
REQUESTS = Q(role=MessageRole.USER, tool_call_id="", is_error=False)


class AgentChoice(forms.ModelChoiceField):
    def label_from_instance(self, agent: Any) -> str:
        return agent.display_name


class RegenerateForm(forms.Form):
    agent = AgentChoice(Agent.objects.none(), empty_label=None, label="Answered by")


class EditMessageForm(RegenerateForm):
    content = TypedText(
        label="Message", required=False, strip=False, max_length=MAX_MESSAGE_LENGTH, widget=forms.Textarea({"rows": 6})
    )
    keep_attachments = forms.BooleanField(required=False, label="Keep its attached files")
    field_order = ["content", "keep_attachments", "agent"]


class ForkDialog(OwnChat, FormView):
    template_name = "chats/fork.html"

    @property
    def messages(self) -> Any:
        return Message.objects.filter(transcript=self.chat.pk)

    def before(self) -> int:
        raise NotImplementedError

    def get_initial(self) -> dict[str, Any]:
        return {"agent": self.chat.transcript.agent_id}

    def get_form(self, form_class: Any = None) -> Any:
        form = super().get_form(form_class)
        user = self.chat.transcript.acting_as(self.user)
        form.fields["agent"].queryset = access.restrict(Agent, user, access.USE).order_by("id")
        return form

    def save(self, form: forms.Form) -> Any:
        try:
            return fork_chat(self.chat, self.user, self.before(), stop=True, **form.cleaned_data).chat
        except ValidationError as error:
            # It may name something that is no field of this form.
            raise ValidationError(error.messages) from None

    def saved(self) -> HttpResponse:
        return go_to(self.request, self.object.get_absolute_url())


class EditMessage(ForkDialog):
    form_class = EditMessageForm
    title, submit_label = "Edit this message", "Send"

    @cached_property
    def message(self) -> Message:
        return get_object_or_404(self.messages.filter(REQUESTS), seq=self.kwargs["seq"])

    def before(self) -> int:
        return self.message.seq

    def get_initial(self) -> dict[str, Any]:
        return super().get_initial() | {"content": self.message.content, "keep_attachments": True}

    def get_form(self, form_class: Any = None) -> Any:
        form = super().get_form(form_class)
        if not self.message.attachments:
            del form.fields["keep_attachments"]
            form.fields["content"].required = True
        return form


class Regenerate(ForkDialog):
    form_class = RegenerateForm
    title, submit_label = "Answer again", "Regenerate"

    @cached_property
    def answer(self) -> Message:
        return get_object_or_404(self.messages, role=MessageRole.ASSISTANT, seq=self.kwargs["seq"])

    def get_initial(self) -> dict[str, Any]:
        return {"agent": self.answer.agent}

    def before(self) -> int:
        """The agent's first message after the request, so that its calls are chosen anew too."""
        request = self.messages.filter(REQUESTS, seq__lte=self.answer.saw_seq).order_by("seq").last()
        later = self.messages.filter(role=MessageRole.ASSISTANT, saw_seq__gte=request.seq if request else 0)
        return later.order_by("seq")[0].seq
