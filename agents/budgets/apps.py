from django.apps import AppConfig
from django.db.models.signals import post_delete, post_save, pre_delete, pre_save


class BudgetsConfig(AppConfig):
    name = "agents.budgets"

    def ready(self) -> None:
        from agents.budgets import daily_usage, existence_cache, holds, ledger, locking, meters
        from agents.budgets.models import Budget, Price
        from agents.models import Agent
        from agents.providers.embeddings import on_embedded
        from agents.runs.inbox import decisions
        from agents.runs.models import ItemKind, Run
        from agents.runs.state import hooks
        from agents.runs.upkeep.pacing import every
        from primer_site.core.backups.restoring import after_restore
        from primer_site.core.db.locks import Stage
        from primer_site.core.definitions.base import locks_to_delete
        from primer_site.core.runtime import news, worker

        hooks.hold_model_call.add(holds.hold_if_spent)
        hooks.on_reply.add(meters.charge)
        decisions.item_handlers.add(
            decisions.ItemHandler(holds.review_item, holds.follow_decision), key=ItemKind.BUDGET
        )
        news.handlers.add(existence_cache.on_changed, key=existence_cache.CHANGED)
        worker.sweeps.add(existence_cache.look_again, holds.review_holds)
        worker.sweeps.add(every(daily_usage.ADD_SECONDS, daily_usage.add_settled_steps))
        on_embedded.add(daily_usage.count_embeddings)
        after_restore.add(daily_usage.follow_restored_ids)
        for kind in (Budget, Price):
            locks_to_delete.add(lambda rows: locking.for_all_trees(), key=(kind, Stage.BUDGETS))
            # A new row does not pass through `lock`.
            pre_save.connect(locking.for_all_trees, sender=kind)
        post_save.connect(meters.delete_meters_of_earlier_agent, sender=Agent)
        post_save.connect(ledger.price_the_unpriced, sender=Price)
        pre_delete.connect(locking.for_one_tree, sender=Run)
        pre_save.connect(holds.reset_meters_if_redefined, sender=Budget)
        for signal in (post_save, post_delete):
            signal.connect(holds.budget_changed, sender=Budget)
            signal.connect(holds.price_changed, sender=Price)
        pre_delete.connect(ledger.keep_usage_of_deleted, sender=Run)
        pre_delete.connect(daily_usage.keep_steps_of_deleted, sender=Run)
