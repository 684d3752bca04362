"""Fills in who wrote each past message, and hides from operators the sessions that only an admin could have run."""

from django.db import migrations
from django.db.models import OuterRef, Q, Subquery


def name_authors(apps, schema_editor):
    """In a trigger's session any operator may have written, so those stay unnamed."""
    transcripts = apps.get_model("runs", "Transcript").objects
    private = transcripts.filter(kind__in=["chat", "session", "request"], shared=False)
    owner = transcripts.filter(pk=OuterRef("transcript")).values("owner__username")
    written = apps.get_model("runs", "Message").objects.filter(role="user", agent="", transcript__in=private)
    written.update(author=Subquery(owner))


def hide_admins_sessions(apps, schema_editor):
    for_admins = Q(version__min_role="admin") | Q(walk__version__min_role="admin")
    homes = apps.get_model("runs", "Run").objects.filter(for_admins, home__shared=True).values("home")
    apps.get_model("runs", "Transcript").objects.filter(runs__home__in=homes).update(min_role="admin")


class Migration(migrations.Migration):
    dependencies = [
        ("agent_sessions", "0001_initial"),
        ("graphs", "0001_initial"),
        ("runs", "0002_authors_and_requesters"),
    ]

    operations = [
        migrations.RunPython(name_authors, migrations.RunPython.noop),
        migrations.RunPython(hide_admins_sessions, migrations.RunPython.noop),
    ]
