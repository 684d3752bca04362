from typing import Any

from django.db import migrations

from primer_site.core.backups.masking_migration import readable_rows
from primer_site.core.secrecy.masking import masked_setting


def mark_secrets(apps: Any, schema_editor: Any) -> None:
    """What a toolset got from a secret parameter stays hidden, though it may look like a plain setting."""
    secrets = {
        harness.id: harness.secrets.values() for harness in readable_rows(apps.get_model("harnesses", "Harness"))
    }
    toolsets = apps.get_model("toolsets", "McpToolset")
    for toolset in readable_rows(toolsets):
        given = [secret for secret in secrets.get(toolset.managed_by, ()) if secret]
        names = [name for name, value in (toolset.env | toolset.headers).items() if any(one in value for one in given)]
        toolsets.objects.filter(pk=toolset.pk).update(secret_names=sorted(names))


def mask_records(apps: Any, schema_editor: Any) -> None:
    for entry in apps.get_model("core", "AuditEntry").objects.filter(kind="harness", changes__has_key="parameters"):
        entry.changes["parameters"] = [
            values and {name: masked_setting(name, value) for name, value in values.items()}
            for values in entry.changes["parameters"]
        ]
        entry.save(update_fields=["changes"])
    # A finished job's plan quotes each toolset's address, and nobody waits for it any more.
    apps.get_model("core", "Job").objects.filter(kind="harness").update(result=None)


class Migration(migrations.Migration):
    dependencies = [("harnesses", "0001_initial"), ("toolsets", "0002_sse_and_address_keys")]

    run_before = [("toolsets", "0005_stored_toolsets")]
    operations = [migrations.RunPython(mark_secrets), migrations.RunPython(mask_records)]
