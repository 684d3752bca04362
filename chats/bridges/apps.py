from django.apps import AppConfig


class BridgesConfig(AppConfig):
    name = "chats.bridges"

    def ready(self) -> None:
        from agents.models import Agent
        from agents.runs import notices
        from chats.bridges import deliveries, telling
        from chats.bridges.models import bridges_of
        from chats.bridges.slack import replies
        from primer_site.core import worker
        from primer_site.core.backups.restoring import after_restore
        from primer_site.core.definitions import users_of

        notices.on_run_status.append(replies.post_answer)
        notices.on_item_status += [replies.show_item, telling.tell_of_item]
        worker.sweeps.append(deliveries.sweep)
        after_restore.append(deliveries.hold_unsent)
        users_of[Agent].append(bridges_of)
