from datetime import timedelta

from django.db import migrations
from django.db.models import Exists, F, OuterRef


def note_empty_workspaces(apps, schema_editor):
    """A workspace that was made along with its session was empty, so that session's changes are all its files."""
    sessions = apps.get_model("agent_sessions", "Session").objects
    writes = apps.get_model("workspaces", "FileChange").objects
    earlier = {"workspace": OuterRef("workspace"), "created_at__lt": OuterRef("created_at")}
    new = sessions.filter(workspace__created_at__gt=F("created_at") - timedelta(seconds=5))
    new.exclude(Exists(sessions.filter(**earlier))).exclude(Exists(writes.filter(**earlier))).update(baseline="empty")


class Migration(migrations.Migration):
    dependencies = [("agent_sessions", "0003_baselines"), ("workspaces", "0003_repositories")]

    operations = [migrations.RunPython(note_empty_workspaces, migrations.RunPython.noop)]
