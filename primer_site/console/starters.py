"""Starting a chat from one of an agent's starters."""

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from chats import actions
from chats.views import chosen_agent
from primer_site.core.errors import Refusal, words_of
from primer_site.core.text import storable
from primer_site.core.views import RoleRequired, go_to


class StartChat(RoleRequired):
    def post(self, request: HttpRequest) -> HttpResponse:
        content = storable(request.POST.get("content", "")).replace("\r\n", "\n")
        try:
            # In one transaction, so that a refused message leaves no empty chat.
            with transaction.atomic():
                chat = actions.start_chat(self.user, chosen_agent(request))
                actions.send_message(chat.pk, self.user, content)
        except (Refusal, ValidationError) as error:
            messages.error(request, words_of(error))
            return redirect("console:home")
        return go_to(request, chat.get_absolute_url())
