from django.apps import AppConfig
from django.db.models.signals import post_delete


class ChatsConfig(AppConfig):
    name = "chats"

    def ready(self) -> None:
        from agents.runs.pages import conversation_urls
        from agents.runs.upkeep import retention
        from chats import attachments, tools
        from chats.models import CHAT, Attachment
        from primer_site.core.accounts import quotas
        from toolsets import registry

        registry.register(tools.system)
        retention.lasting_kinds.add(CHAT)
        post_delete.connect(attachments.remove_file, sender=Attachment)
        quotas.bytes_stored_by.append(attachments.bytes_attached_by)
        conversation_urls.url_names[CHAT] = "chats:detail"
