from typing import Any

from django.db import migrations, models

from primer_site.core.backups.masking_migration import add_address_keys, mask_audit_entries, mask_stored_addresses
from primer_site.core.secrecy.detection import Scrubber

FIELDS = ("command", "args", "url")


def mask_keys(apps: Any, schema_editor: Any) -> None:
    mask_audit_entries(apps, "toolset", FIELDS)
    keys = mask_stored_addresses(apps.get_model("toolsets", "McpToolset"), FIELDS)
    for health in apps.get_model("toolsets", "Health").objects.filter(toolset__in=keys):
        scrub = Scrubber(keys[health.toolset_id])
        health.problem, health.stderr = scrub(health.problem), scrub(health.stderr)
        health.save()


class Migration(migrations.Migration):
    dependencies = [("core", "0001_initial"), ("toolsets", "0001_initial")]

    operations = [
        migrations.AlterField(
            model_name="mcptoolset",
            name="kind",
            field=models.CharField(
                choices=[
                    ("mcp_stdio", "Command (stdio)"),
                    ("mcp_http", "URL (streamable HTTP)"),
                    ("mcp_sse", "URL (older SSE transport)"),
                ],
                default="mcp_stdio",
                max_length=20,
            ),
        ),
        migrations.AddField(
            model_name="mcptoolset",
            name="secret_names",
            field=models.JSONField(blank=True, default=list, editable=False),
        ),
        add_address_keys("mcptoolset"),
        migrations.RunPython(mask_keys),
    ]
