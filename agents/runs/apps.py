from django.apps import AppConfig
from django.db.models.signals import post_delete, post_save, pre_delete


class RunsConfig(AppConfig):
    name = "agents.runs"

    def ready(self) -> None:
        from agents.models import Agent
        from agents.providers.models import Provider
        from agents.runs import dependents, tools
        from agents.runs.calls.waiting import go_on_if_connected, toolset_changed
        from agents.runs.engine import lease, turn
        from agents.runs.inbox.after_restore import hold_unfinished_runs
        from agents.runs.inbox.new_approvers import policy_changed
        from agents.runs.live import drafts
        from agents.runs.pages.cards import inbox_count
        from agents.runs.prompt import system
        from agents.runs.state import moves
        from agents.runs.upkeep import recovery, retention
        from agents.runs.upkeep.pacing import every
        from agents.tracing.switch import trace_if_asked
        from primer_site.core import navigation
        from primer_site.core.accounts import standing_access
        from primer_site.core.backups.restoring import after_restore
        from primer_site.core.db.locks import Stage
        from primer_site.core.definitions.base import locks_to_delete, users_of
        from primer_site.core.models import User
        from primer_site.core.runtime import news, worker
        from toolsets import registry
        from toolsets.credentials.connections import on_connected
        from toolsets.models import Policy, StoredToolset
        from toolsets.models.servers import on_now_per_user

        registry.register(tools.system)
        system.system_parts.add(system.AGENTS_OWN, system.TRANSCRIPTS_OWN)
        moves.kinds.add(
            moves.RunKind(
                turn.next_move, turn.child_ended, turn.retried, allowlist=turn.allowlist, definition=turn.agent_of
            ),
            key=moves.TURN,
        )
        moves.kinds.add(moves.RunKind(turn.compaction_move), key=moves.COMPACTION)
        news.handlers.add(lease.on_nudge, key="nudge")
        news.handlers.add(lease.on_revoke, key="revoke")
        news.handlers.add(drafts.on_follow, key="follow")
        news.handlers.add(drafts.on_relay, key="relay")
        worker.sweeps.add(
            recovery.recover_from_dead_workers,
            recovery.match_leases_to_rows,
            recovery.take_runs_without_task,
            recovery.meet_deadlines,
            every(retention.PRUNE_SECONDS, retention.prune),
        )
        worker.on_worker_lost.add(recovery.recover_from_dead_workers)
        after_restore.add(hold_unfinished_runs)
        worker.on_drain.add(recovery.drain)
        users_of.add(dependents.runs_of_agent, key=Agent)
        locks_to_delete.add(dependents.lock_transcripts_of, key=(Agent, Stage.CONVERSATIONS))
        pre_delete.connect(dependents.close_sessions_of, sender=StoredToolset)
        on_now_per_user.add(dependents.close_running_sessions)
        on_connected.add(go_on_if_connected)
        users_of.add(dependents.runs_on_provider, key=Provider)
        for signal in (post_save, post_delete):
            signal.connect(policy_changed, sender=Policy)
            signal.connect(toolset_changed, sender=StoredToolset)
        post_save.connect(dependents.stop_runs_if_deactivated, sender=User)
        standing_access.kinds.add(
            standing_access.Kind("unfinished run", dependents.live_runs_of, dependents.stop_runs, lapses=False)
        )
        navigation.counters["runs:inbox"] = inbox_count
        navigation.scripts.append("runs/inbox_count.js")
        trace_if_asked()
