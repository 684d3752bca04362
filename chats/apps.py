from django.apps import AppConfig
from django.db.models.signals import post_delete


class ChatsConfig(AppConfig):
    name = "chats"

    def ready(self) -> None:
        from agents.message_search.indexing import searchable
        from agents.runs.calls import gating
        from agents.runs.state import announcements
        from agents.runs.state.transcript_kinds import TranscriptKind, transcript_kinds
        from agents.sharing.readers import forget_reader
        from agents.workspaces.models import Workspace
        from chats import actions, attachments, tools
        from chats.forks import made_calls
        from chats.models import CHAT, Attachment
        from primer_site.core.accounts import quotas
        from primer_site.core.definitions.base import users_of
        from primer_site.core.groups.models import Group
        from primer_site.core.models import User
        from toolsets import registry

        registry.register(tools.system)
        post_delete.connect(attachments.remove_file, sender=Attachment)
        quotas.bytes_stored_by.add(attachments.bytes_attached_by)
        transcript_kinds.add(TranscriptKind("chats:detail", is_lasting=True, owns_workspace=True), key=CHAT)
        users_of.add(actions.chats_in, key=Workspace)
        searchable.add(actions.labels_of, key=CHAT)
        announcements.on_call_change.add(made_calls.keep)
        gating.asks_before_repeating.add(made_calls.ask_before_repeating)
        for model in (User, Group):
            post_delete.connect(forget_reader, sender=model)
