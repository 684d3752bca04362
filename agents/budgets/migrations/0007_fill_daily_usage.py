from django.db import migrations

COPIED = (
    *("day", "user", "chain", "provider", "model", "ended_at", "cost"),
    *("calls", "estimated_calls", "input_tokens", "output_tokens", "time"),
)


def copy_usage_of_deleted_runs(apps, schema_editor):
    """A worker adds up the steps that are still there."""
    daily, past = (apps.get_model("budgets", name) for name in ("DailyUsage", "PastUsage"))
    rows = past.objects.filter(calls__gt=0).values(*COPIED).iterator()
    daily.objects.bulk_create((daily(**row, failures=0) for row in rows), batch_size=500)


class Migration(migrations.Migration):
    dependencies = [("budgets", "0006_hosted_models")]
    operations = [migrations.RunPython(copy_usage_of_deleted_runs, migrations.RunPython.noop)]
