from functools import cached_property
from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from agents.runs.models import Message
from agents.sharing.restricted import restricted_in
from agents.views import AgentPage
from chats.feedback.rating import MAX_COMMENT_LENGTH, counts_by_version, find_answer, make_check, rate
from chats.models import Feedback, Rating
from chats.views import OwnChat
from primer_site.core import access, views
from primer_site.core.errors import Conflict, words_of
from primer_site.core.forms import TypedText
from primer_site.core.models import Role
from primer_site.core.web.concurrent_edits import EditForm

VERSIONS_SHOWN = 20


class RatingForm(EditForm, forms.Form):
    rating = forms.ChoiceField(choices=[(Rating.UP, "Good answer"), (Rating.DOWN, "Bad answer")])
    comment = TypedText(
        required=False,
        max_length=MAX_COMMENT_LENGTH,
        widget=forms.Textarea({"rows": 3, "autofocus": True}),
        help_text="The people who look after this agent read it, without your name.",
    )
    send_turn = forms.BooleanField(
        required=False,
        label="Send them this answer too",
        help_text="They then also see your name, and the chat up to here with its files' text and what tools returned.",
    )


class OnAnswer(OwnChat):
    @cached_property
    def answer(self) -> Message:
        try:
            return find_answer(self.chat, self.user, self.kwargs["seq"])
        except ValidationError as error:
            raise Http404(words_of(error)) from None

    @cached_property
    def feedback(self) -> Feedback | None:
        return Feedback.objects.filter(message=self.answer).first()


class Thumb(OnAnswer):
    """One click rates an answer, and the same click again takes that back."""

    def post(self, request: HttpRequest, pk: str, seq: int) -> HttpResponse:
        earlier, chosen = self.feedback, request.POST.get("rating", "")
        if chosen not in Rating.values:
            Feedback.objects.filter(message=self.answer).delete()
            chosen = ""
        elif earlier:
            Feedback.objects.filter(pk=earlier.pk).update(rating=chosen)
        else:
            try:
                rate(self.answer, self.user, chosen)
            except Conflict as conflict:
                return HttpResponse(conflict.detail, "text/plain; charset=utf-8", conflict.status)
        return render(request, "chats/thumbs.html", {"message": self.answer, "rating": chosen})


class RatingDialog(OnAnswer, views.FormView):
    form_class = RatingForm
    template_name = "chats/rating.html"
    title, submit_label = "Feedback on this answer", "Send"
    success_message = "Thank you. Your feedback was saved."

    def get_initial(self) -> dict[str, Any]:
        return {name: getattr(self.feedback, name, None) for name in self.form_class.base_fields}

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(restricted=restricted_in(self.chat.transcript), **kwargs)

    def save(self, form: RatingForm) -> None:
        rate(self.answer, self.user, **form.cleaned_data)

    def get_success_url(self) -> str:
        return self.chat.get_absolute_url()


class FeedbackList(AgentPage, views.ListView):
    """The counts, and below them each rating that came with a comment or a turn."""

    role = Role.OPERATOR
    template_name = "chats/feedback_list.html"
    search_fields = ["comment", "answer"]
    filters = [views.Filter("rating", "Rating", [(Rating.UP, "Good"), (Rating.DOWN, "Bad")])]

    @property
    def feedback(self) -> QuerySet[Feedback]:
        return access.restrict(Feedback, self.user).filter(agent=self.agent)

    def get_queryset(self) -> QuerySet[Feedback]:
        return self.feedback.exclude(comment="", sent_by="").defer("script", "answer").order_by("-updated_at")

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        counts = counts_by_version(self.feedback)[:VERSIONS_SHOWN]
        return super().get_context_data(agent=self.agent, counts=counts, parent="console/list.html", **kwargs)


class SentTurn(views.RoleRequired):
    """Posting to it makes it a check."""

    role = Role.OPERATOR

    @cached_property
    def feedback(self) -> Feedback:
        return access.find(Feedback.objects.exclude(sent_by=""), self.user, access.USE, **self.kwargs)

    def get(self, request: HttpRequest, agent: str, pk: int) -> HttpResponse:
        return render(request, "chats/sent_turn.html", {"feedback": self.feedback})

    def post(self, request: HttpRequest, agent: str, pk: int) -> HttpResponse:
        try:
            check = make_check(self.feedback, self.user)
        except (ValidationError, Conflict) as error:
            messages.error(request, words_of(error))
            return redirect(request.path)
        messages.success(request, f"The check {check.id} was created. Edit it to say what a good answer must do.")
        return redirect(check)
