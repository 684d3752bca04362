from django.urls import path

from agents.runs.consumers import TranscriptConsumer
from agents.runs.messages import Sent
from chats.actions import send_message
from chats.models import CHAT
from primer_site.core.models import User


class ChatConsumer(TranscriptConsumer):
    kind = CHAT

    def send_message(self, sender: User, content: str, client_id: str) -> Sent:
        return send_message(self.transcript_id, sender, content, client_id)


routes = [path("ws/v1/chats/<slug:pk>/", ChatConsumer.as_asgi())]
