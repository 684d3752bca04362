from django.apps import AppConfig
from django.db.models.signals import post_delete


class ChatsConfig(AppConfig):
    name = "chats"

    def ready(self) -> None:
        from agents.runs.state.transcript_kinds import TranscriptKind, transcript_kinds
        from agents.workspaces.models import Workspace
        from chats import actions, attachments, tools
        from chats.models import CHAT, Attachment
        from primer_site.core.accounts import quotas
        from primer_site.core.definitions.base import users_of
        from toolsets import registry

        registry.register(tools.system)
        post_delete.connect(attachments.remove_file, sender=Attachment)
        quotas.bytes_stored_by.add(attachments.bytes_attached_by)
        transcript_kinds.add(TranscriptKind("chats:detail", is_lasting=True, owns_workspace=True), key=CHAT)
        users_of.add(actions.chats_in, key=Workspace)
