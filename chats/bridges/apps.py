from django.apps import AppConfig


class BridgesConfig(AppConfig):
    name = "chats.bridges"

    def ready(self) -> None:
        from agents.models import Agent
        from agents.runs.state import announcements
        from agents.runs.upkeep.pacing import every
        from chats.bridges import deliveries, notifications
        from chats.bridges.email import digests, lapse_notices
        from chats.bridges.models import bridges_of
        from chats.bridges.slack import files, linking, replies
        from primer_site.core.accounts import standing_access
        from primer_site.core.backups.restoring import after_restore
        from primer_site.core.definitions.base import users_of
        from primer_site.core.runtime import jobs, worker

        announcements.on_run_status.add(replies.post_answer)
        announcements.on_item_status.add(replies.show_item, notifications.tell_of_item, notifications.tell_requester)
        announcements.on_item_vote.add(replies.update_cards)
        worker.sweeps.add(
            deliveries.sweep,
            digests.sweep,
            every(deliveries.PRUNE_SECONDS, deliveries.prune),
            every(lapse_notices.EVERY_SECONDS, lapse_notices.mail_lapse_notices),
        )
        standing_access.kinds.add(standing_access.Kind("Slack link", linking.links_of, linking.unlink_all))
        jobs.register(files.JOB)
        after_restore.add(deliveries.hold_unsent)
        users_of.add(bridges_of, key=Agent)
