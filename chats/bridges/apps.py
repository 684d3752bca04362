from django.apps import AppConfig


class BridgesConfig(AppConfig):
    name = "chats.bridges"

    def ready(self) -> None:
        from agents.models import Agent
        from agents.runs import notices
        from chats.bridges import deliveries, lapse_notices, telling
        from chats.bridges.models import bridges_of
        from chats.bridges.slack import linking, replies
        from primer_site.core import worker
        from primer_site.core.accounts import standing_access
        from primer_site.core.backups.restoring import after_restore
        from primer_site.core.definitions import users_of

        notices.on_run_status.append(replies.post_answer)
        notices.on_item_status += [replies.show_item, telling.tell_of_item]
        worker.sweeps += [deliveries.sweep, lapse_notices.sweep]
        standing_access.kinds.append(standing_access.Kind("Slack link", linking.links_of, linking.unlink_all))
        after_restore.append(deliveries.hold_unsent)
        users_of[Agent].append(bridges_of)
