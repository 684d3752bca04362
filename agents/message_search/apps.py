from django.apps import AppConfig
from django.db.models.signals import post_migrate


class MessageSearchConfig(AppConfig):
    name = "agents.message_search"
    verbose_name = "Message search"

    def ready(self) -> None:
        from agents.message_search import full_text, indexing
        from primer_site.core.backups.restoring import after_restore
        from primer_site.core.runtime import worker

        post_migrate.connect(full_text.install, sender=self)
        after_restore.add(full_text.install)
        worker.sweeps.add(indexing.index_quiet_conversations)
