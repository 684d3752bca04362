from django.urls import path

from agents.runs.consumers import TranscriptConsumer
from agents.runs.messages import Sent
from primer_site.core.models import User
from sessions.actions import send_message
from sessions.models import SESSION


class SessionConsumer(TranscriptConsumer):
    kind = SESSION

    def send_message(self, sender: User, content: str, client_id: str) -> Sent:
        return send_message(self.transcript_id, sender, content, client_id)


routes = [path("ws/v1/sessions/<slug:pk>/", SessionConsumer.as_asgi())]
