from django.contrib import admin

from agents.budgets.models import Budget, DailyUsage, Hold, Meter, PastUsage, Price
from primer_site.core.admin import DefinitionAdmin, ReadOnlyAdmin


@admin.register(Budget)
class BudgetAdmin(DefinitionAdmin):
    list_display = ["id", "scope", "period", "agent", "user", "max_tokens", "max_cost"]
    list_filter = ["scope", "period"]
    list_select_related = ["agent", "user"]
    search_fields = ["id", "description", "agent__id", "user__username"]


@admin.register(Price)
class PriceAdmin(DefinitionAdmin):
    list_display = ["id", "provider", "model", "input", "output"]
    list_filter = ["provider"]
    search_fields = ["id", "model"]


@admin.register(Meter)
class MeterAdmin(ReadOnlyAdmin):
    list_display = ["budget", "subject", "starts", "tokens", "cost", "unpriced_calls", "added_tokens", "added_cost"]
    list_filter = ["budget", "starts"]
    search_fields = ["subject"]


@admin.register(Hold)
class HoldAdmin(ReadOnlyAdmin):
    list_display = ["item", "run", "provider", "model", "review_at"]
    list_filter = ["provider"]
    search_fields = ["item__id", "run__id", "model"]


@admin.register(PastUsage, DailyUsage)
class PastUsageAdmin(ReadOnlyAdmin):
    list_display = ["day", "user", "provider", "model", "calls", "input_tokens", "output_tokens", "failures"]
    list_filter = ["day", "provider"]
    search_fields = ["user", "model"]
