from django.db import migrations
from django.db.models import F


def keep_results(apps, schema_editor):
    apps.get_model("replays", "Check").objects.update(test_changed_at=F("updated_at"))


class Migration(migrations.Migration):
    dependencies = [("replays", "0002_steers")]

    operations = [migrations.RunPython(keep_results, migrations.RunPython.noop)]
