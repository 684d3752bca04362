import json

from django.db import migrations

OPENING = "Your final answer must be JSON alone, and must fit this JSON Schema:\n"


def move_schemas_of_graph_nodes(apps, schema_editor):
    transcripts, runs = (apps.get_model("runs", name).objects for name in ("Transcript", "Run"))
    with_schema = transcripts.filter(id__startswith="node", system_suffix__startswith=OPENING)
    for suffix in set(with_schema.values_list("system_suffix", flat=True)):
        schema = json.loads(suffix.removeprefix(OPENING))
        runs.filter(transcript__in=with_schema.filter(system_suffix=suffix)).update(output_schema=schema)
    with_schema.update(system_suffix="")


class Migration(migrations.Migration):
    dependencies = [("runs", "0009_hosted_models")]
    operations = [migrations.RunPython(move_schemas_of_graph_nodes, migrations.RunPython.noop)]
