from django.apps import AppConfig


class ChatsConfig(AppConfig):
    name = "chats"

    def ready(self) -> None:
        from agents.runs import retention
        from agents.runs.pages import places
        from chats import tools
        from chats.models import CHAT
        from toolsets import registry

        registry.register(tools.system)
        retention.lasting_kinds.add(CHAT)
        places.url_names[CHAT] = "chats:detail"
