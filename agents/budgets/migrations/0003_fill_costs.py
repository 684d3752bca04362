"""Stores the cost of each past call, at the prices that it was being shown at."""

from django.db import migrations
from django.db.models import F

from agents.budgets.prices import BANDS, MILLION, listed_rate


def fill_costs(apps, schema_editor):
    steps, past = apps.get_model("runs", "Step").objects, apps.get_model("budgets", "PastUsage").objects
    kinds = dict(apps.get_model("providers", "Provider").objects.values_list("id", "kind"))
    prices = {(price.provider_id, price.model): price for price in apps.get_model("budgets", "Price").objects.all()}
    used = {pair for rows in (steps, past) for pair in rows.values_list("provider", "model").distinct()}
    for provider, model in used:
        price, unfilled = prices.get((provider, model)), {"provider": provider, "model": model, "cost": None}
        # From the longest prompts down, each band takes what is left above its edge.
        for band in BANDS:
            if rate := price or listed_rate(kinds.get(provider, ""), model, band):
                cost = (F("input_tokens") * float(rate.input) + F("output_tokens") * float(rate.output)) / MILLION
                steps.filter(**unfilled, input_tokens__gt=band or -1).update(cost=cost)
                past.filter(**unfilled, band=band).update(cost=cost)


def keep_uncounted(apps, schema_editor):
    apps.get_model("budgets", "Meter").objects.filter(allows_unpriced=True).update(uncounted_models=["*"])


class Migration(migrations.Migration):
    dependencies = [("budgets", "0002_stored_costs"), ("runs", "0003_waits_costs_and_requests")]

    operations = [migrations.RunPython(fill_costs), migrations.RunPython(keep_uncounted)]
