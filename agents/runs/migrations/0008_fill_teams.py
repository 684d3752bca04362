"""Gives stored inbox items their decisions and search text, and the sessions of triggers their toolsets."""

from collections import defaultdict

from django.db import migrations

from primer_site.core.text import search_text


def fill_items(apps, schema_editor):
    items = apps.get_model("runs", "InboxItem").objects
    for item_id in list(items.values_list("id", flat=True)):
        item = items.select_related("run", "owner").defer("run__output").get(id=item_id)
        name = item.run.label or item.run.agent_name
        item.search_text = search_text(item.tool, item.question, item.why, name, item.owner.username, item.arguments)
        if item.decided_by and (decision := {"approved": "approve", "rejected": "reject"}.get(item.status)):
            at = item.decided_at.isoformat().replace("+00:00", "Z")
            item.decisions = [{"user": item.decided_by, "decision": decision, "at": at}]
            item.voters = [item.decided_by] if decision == "approve" else []
        item.save(update_fields=["search_text", "decisions", "voters"])


def fill_toolsets(apps, schema_editor):
    """So that giving a toolset groups also closes the sessions that used it before the upgrade."""
    runs, calls, transcripts = (apps.get_model("runs", name).objects for name in ("Run", "ToolCall", "Transcript"))
    tools = defaultdict(set)
    for home, ticked in runs.filter(home__shared=True, version__isnull=False).values_list("home", "version__tools"):
        tools[home].update(ticked)
    for home, tool in calls.filter(run__home__shared=True, started_at__isnull=False).values_list("run__home", "tool"):
        tools[home].add(tool)
    for home, ids in tools.items():
        own = [home, *runs.filter(home=home).values_list("transcript", flat=True)]
        transcripts.filter(id__in=own).update(toolsets=sorted({each.partition("__")[0] for each in ids}))


class Migration(migrations.Migration):
    dependencies = [("runs", "0007_teams")]
    operations = [migrations.RunPython(fill, migrations.RunPython.noop) for fill in (fill_items, fill_toolsets)]
