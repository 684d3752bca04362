from importlib import import_module

from django.apps import AppConfig
from django.db.models.signals import post_save


class RunsConfig(AppConfig):
    name = "agents.runs"

    def ready(self) -> None:
        from agents.models import Agent
        from agents.providers.models import Provider
        from agents.runs import drafts, lease, moves, recovery, restored, retention, tools, turn, uses
        from agents.runs.pages.cards import inbox_count
        from agents.tracing.switch import trace_if_asked
        from primer_site.core import navigation, news, worker
        from primer_site.core.accounts import standing_access
        from primer_site.core.backups.restoring import after_restore
        from primer_site.core.definitions import locks_to_delete, users_of
        from primer_site.core.locks import Stage
        from primer_site.core.models import User
        from toolsets import registry

        import_module("agents.runs.tasks")
        registry.register(tools.system)
        moves.kinds[moves.TURN] = moves.RunKind(turn.next_move, turn.child_ended, allowlist=turn.allowlist)
        moves.kinds[moves.COMPACTION] = moves.RunKind(turn.compaction_move)
        news.handlers.update(
            nudge=lease.on_nudge, revoke=lease.on_revoke, follow=drafts.on_follow, relay=drafts.on_relay
        )
        worker.sweeps += [
            recovery.recover_from_dead_workers,
            recovery.match_leases_to_rows,
            recovery.take_runs_without_task,
            recovery.meet_deadlines,
            retention.prune,
        ]
        after_restore.append(restored.hold_unfinished_runs)
        worker.on_drain.append(recovery.drain)
        users_of[Agent].append(uses.runs_of_agent)
        locks_to_delete[Agent][Stage.CONVERSATIONS] = uses.lock_transcripts_of
        users_of[Provider].append(uses.runs_on_provider)
        post_save.connect(uses.stop_runs_if_deactivated, sender=User)
        standing_access.kinds.append(
            standing_access.Kind("unfinished run", uses.live_runs_of, uses.stop_runs, lapses=False)
        )
        navigation.counters["runs:inbox"] = inbox_count
        navigation.scripts.append("runs/inbox_count.js")
        trace_if_asked()
