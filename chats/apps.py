from django.apps import AppConfig


class ChatsConfig(AppConfig):
    name = "chats"

    def ready(self) -> None:
        from chats import tools
        from toolsets import registry

        registry.register(tools.system)
