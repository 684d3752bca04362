from importlib import import_module

from django.apps import AppConfig
from django.db.models.signals import post_save


class RunsConfig(AppConfig):
    name = "agents.runs"

    def ready(self) -> None:
        from agents.models import Agent
        from agents.providers.models import Provider
        from agents.runs import dependents, tools
        from agents.runs.engine import lease, turn
        from agents.runs.inbox import after_restore as restored
        from agents.runs.live import drafts
        from agents.runs.pages.cards import inbox_count
        from agents.runs.state import moves
        from agents.runs.upkeep import recovery, retention
        from agents.tracing.switch import trace_if_asked
        from primer_site.core import navigation
        from primer_site.core.accounts import standing_access
        from primer_site.core.backups.restoring import after_restore
        from primer_site.core.db.locks import Stage
        from primer_site.core.definitions.base import locks_to_delete, users_of
        from primer_site.core.models import User
        from primer_site.core.runtime import news, worker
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
        users_of[Agent].append(dependents.runs_of_agent)
        locks_to_delete[Agent][Stage.CONVERSATIONS] = dependents.lock_transcripts_of
        users_of[Provider].append(dependents.runs_on_provider)
        post_save.connect(dependents.stop_runs_if_deactivated, sender=User)
        standing_access.kinds.append(
            standing_access.Kind("unfinished run", dependents.live_runs_of, dependents.stop_runs, lapses=False)
        )
        navigation.counters["runs:inbox"] = inbox_count
        navigation.scripts.append("runs/inbox_count.js")
        trace_if_asked()
