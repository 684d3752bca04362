from typing import Any

from django.core.exceptions import ValidationError
from django.urls import path

from agents.runs.live.consumers import TranscriptConsumer
from agents.runs.sending import Sent
from chats.actions import send_message
from chats.models import CHAT
from primer_site.core.models import User


class ChatConsumer(TranscriptConsumer):
    kind = CHAT
    send_fields = {*TranscriptConsumer.send_fields, "attachments"}

    def send_message(
        self, sender: User, content: str, client_id: str, output_schema: Any = None, attachments: Any = ()
    ) -> Sent:
        if not isinstance(attachments, list | tuple) or not all(isinstance(each, str) for each in attachments):
            raise ValidationError("attachments must be a list of the ids of uploads.")
        return send_message(self.transcript_id, sender, content, client_id, attachments, output_schema)


routes = [path("ws/v1/chats/<slug:pk>/", ChatConsumer.as_asgi())]
