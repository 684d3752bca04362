"""Puts existing conversations under the guard: which hold untrusted text, and what their users have named."""

from itertools import islice

from django.db import migrations
from django.db.models import Q

from toolsets.guard.naming import index_text


def mark_untrusted(apps, schema_editor):
    """Which tools were trusted is not known, so any result counts."""
    messages, runs, transcripts = (apps.get_model("runs", name).objects for name in ("Message", "Run", "Transcript"))
    with_outside_text = messages.filter(Q(role="tool") | Q(attachments__isnull=False)).values("transcript")
    transcripts.filter(Q(id__in=with_outside_text) | Q(shared=True) | Q(kind="request")).update(is_untrusted=True)
    transcripts.filter(id__in=runs.filter(transcript__is_untrusted=True).values("home")).update(is_untrusted=True)
    transcripts.filter(id__in=runs.filter(home__is_untrusted=True).values("transcript")).update(is_untrusted=True)


def index_what_users_wrote(apps, schema_editor):
    source = apps.get_model("runs", "Source")
    # A message with an agent is a hand-off's prompt. A shared session's may hold a webhook's body.
    written = apps.get_model("runs", "Message").objects.filter(role="user", agent="", transcript__shared=False)
    written = written.filter(transcript__kind__in=["chat", "session"]).values_list("transcript", "content")
    rows = (source(home_id=home, origin="team", **vars(index_text(text))) for home, text in written.iterator())
    while batch := list(islice(rows, 500)):
        source.objects.bulk_create(batch)


class Migration(migrations.Migration):
    dependencies = [("runs", "0005_guard")]
    operations = [
        migrations.RunPython(mark_untrusted, migrations.RunPython.noop),
        migrations.RunPython(index_what_users_wrote, migrations.RunPython.noop),
    ]
