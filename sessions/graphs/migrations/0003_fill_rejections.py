"""Names past rejections, and has those of walks that can still go on bar what they guard."""

from django.db import migrations


def fill_rejections(apps, schema_editor):
    items = apps.get_model("runs", "InboxItem").objects.filter(status="rejected", run__kind="approval")
    for item in items:
        node_runs = apps.get_model("graphs", "NodeRun").objects.filter(run=item.run_id)
        node_runs.update(rejection=f"It was rejected by {item.decided_by}. {item.reason}".strip())
        for node_run in node_runs.filter(status="completed").exclude(walk__run__status="completed"):
            note_rejection(node_run)


def note_rejection(rejected):
    walk, approval = rejected.walk, rejected.node
    later = list(
        walk.node_runs.filter(position__gt=rejected.position).order_by("position").values_list("node", flat=True)
    )
    if approval in later or approval in walk.unrouted:
        return
    edges, through = walk.version.edges, []
    for node in [*later, *walk.due]:
        if any(edge["to"] == node and edge["from"] in (approval, *through) for edge in edges):
            through.append(node)
    out = {index: edge["to"] for index, edge in enumerate(edges) if edge["from"] == approval}
    followed = {target for index, target in out.items() if index in walk.arrived or target in through}
    walk.rejections[approval] = {"bars": sorted(set(out.values()) - followed), "through": through}
    walk.save(update_fields=["rejections"])


class Migration(migrations.Migration):
    dependencies = [("graphs", "0002_rejections")]

    operations = [migrations.RunPython(fill_rejections, migrations.RunPython.noop)]
