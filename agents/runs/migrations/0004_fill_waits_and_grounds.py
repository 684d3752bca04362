"""Gives stored approvals their grounds, and conversations the state that they now keep beside their runs."""

from django.db import migrations
from django.db.models import Q

LIVE = ("queued", "running", "waiting")


def fill_grounds(apps, schema_editor):
    """A tool that had changed gets none for that, since which change was shown is not known. It asks once more."""
    items = apps.get_model("runs", "InboxItem").objects
    undecided_or_unsent = Q(status="open") | Q(status="approved", call__status__in=["pending", "started"])
    for item in items.filter(undecided_or_unsent, kind="approval", call__isnull=False):
        kind = "error" if "A rule could not be evaluated" in item.why else "rule"
        openings = {"The same call was made earlier": "unknown", "This run comes from a backup": "restored"}
        item.grounds = [f"{kind} {item.rule}", *(ground for words, ground in openings.items() if words in item.why)]
        item.save(update_fields=["grounds"])


def set_compactions_apart(apps, schema_editor):
    runs, transcripts = (apps.get_model("runs", name).objects for name in ("Run", "Transcript"))
    for transcript in transcripts.filter(newest_run_id__in=runs.filter(kind="compaction").values("id")):
        if runs.filter(id=transcript.newest_run_id, status__in=LIVE).exists():
            transcript.compaction_id = transcript.newest_run_id
        turns = runs.filter(transcript=transcript).exclude(kind="compaction").order_by("-created_at")
        transcript.newest_run_id = turns.values_list("id", flat=True).first() or ""
        transcript.save(update_fields=["compaction_id", "newest_run_id"])


def mark_refused(apps, schema_editor):
    """So that the next message works in a conversation that a provider keeps refusing."""
    refused = apps.get_model("runs", "Run").objects.filter(status="failed", error_code="bad_request")
    apps.get_model("runs", "Transcript").objects.filter(newest_run_id__in=refused.values("id")).update(was_refused=True)


class Migration(migrations.Migration):
    dependencies = [("runs", "0003_waits_costs_and_requests")]

    operations = [
        migrations.RunPython(fill, migrations.RunPython.noop)
        for fill in (fill_grounds, set_compactions_apart, mark_refused)
    ]
