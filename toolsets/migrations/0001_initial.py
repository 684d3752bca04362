import django.core.validators
import django.db.models.deletion
from django.db import migrations, models

import primer_site.core.secrets
import toolsets.servers.settings


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="McpToolset",
            fields=[
                (
                    "id",
                    models.CharField(
                        blank=True,
                        max_length=63,
                        primary_key=True,
                        serialize=False,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[a-z0-9][a-z0-9_-]{0,62}\\Z",
                                "Use at most 63 lowercase letters, digits, hyphens and underscores, starting with a letter or digit.",
                            )
                        ],
                        verbose_name="ID",
                    ),
                ),
                ("managed_by", models.CharField(blank=True, editable=False, max_length=63)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("updated_at", models.DateTimeField(auto_now=True)),
                (
                    "kind",
                    models.CharField(
                        choices=[("mcp_stdio", "Command (stdio)"), ("mcp_http", "URL (streamable HTTP)")],
                        default="mcp_stdio",
                        max_length=20,
                    ),
                ),
                ("command", models.CharField(blank=True, max_length=1000)),
                ("args", models.JSONField(blank=True, default=list, verbose_name="arguments")),
                ("env", primer_site.core.secrets.EncryptedField(blank=True, default=dict, verbose_name="environment")),
                ("url", models.CharField(blank=True, max_length=2000, verbose_name="URL")),
                ("headers", primer_site.core.secrets.EncryptedField(blank=True, default=dict)),
                (
                    "timeout_seconds",
                    models.PositiveIntegerField(
                        default=120,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(86400),
                        ],
                    ),
                ),
                (
                    "safe_to_repeat",
                    models.JSONField(blank=True, default=list, validators=[toolsets.servers.settings.validate_texts]),
                ),
                ("connected_by", models.CharField(blank=True, editable=False, max_length=150)),
            ],
            options={
                "verbose_name": "toolset",
                "ordering": ["id"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="PinnedText",
            fields=[
                ("fingerprint", models.CharField(max_length=32, primary_key=True, serialize=False)),
                ("description", models.TextField(blank=True)),
                ("schema_json", models.TextField(verbose_name="input schema")),
            ],
        ),
        migrations.CreateModel(
            name="Health",
            fields=[
                (
                    "toolset",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="health",
                        serialize=False,
                        to="toolsets.mcptoolset",
                    ),
                ),
                ("checked_at", models.DateTimeField()),
                ("problem", models.TextField(blank=True)),
                ("stderr", models.TextField(blank=True)),
            ],
            options={
                "verbose_name_plural": "health",
            },
        ),
        migrations.CreateModel(
            name="McpTool",
            fields=[
                ("id", models.CharField(max_length=320, primary_key=True, serialize=False)),
                ("name", models.CharField(max_length=255)),
                ("description", models.TextField(blank=True)),
                ("schema_json", models.TextField(verbose_name="input schema")),
                ("fingerprint", models.CharField(max_length=32)),
                ("problem", models.TextField(blank=True, help_text="Why the tool is not offered to agents.")),
                (
                    "toolset",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="tools", to="toolsets.mcptoolset"
                    ),
                ),
            ],
            options={
                "verbose_name": "MCP tool",
            },
        ),
        migrations.CreateModel(
            name="Policy",
            fields=[
                (
                    "id",
                    models.CharField(
                        blank=True,
                        max_length=63,
                        primary_key=True,
                        serialize=False,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[a-z0-9][a-z0-9_-]{0,62}\\Z",
                                "Use at most 63 lowercase letters, digits, hyphens and underscores, starting with a letter or digit.",
                            )
                        ],
                        verbose_name="ID",
                    ),
                ),
                ("managed_by", models.CharField(blank=True, editable=False, max_length=63)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("updated_at", models.DateTimeField(auto_now=True)),
                ("toolset", models.CharField(max_length=63)),
                ("tool", models.CharField(max_length=255)),
                ("rules", models.JSONField(blank=True, default=list)),
                (
                    "otherwise",
                    models.CharField(choices=[("allow", "Allow"), ("ask", "Ask"), ("block", "Block")], max_length=5),
                ),
                (
                    "timeout_seconds",
                    models.PositiveIntegerField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(31536000),
                        ],
                    ),
                ),
                (
                    "approvers",
                    models.CharField(
                        choices=[("operators", "Operators"), ("owner", "The chat's owner, or operators")],
                        default="operators",
                        max_length=9,
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "policies",
                "ordering": ["toolset", "tool"],
                "constraints": [models.UniqueConstraint(fields=("toolset", "tool"), name="one_policy_per_tool")],
            },
        ),
        migrations.CreateModel(
            name="OAuthRecord",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.CharField(max_length=128)),
                ("kind", models.CharField(max_length=40)),
                ("value", primer_site.core.secrets.EncryptedField(editable=False)),
                ("expires_at", models.DateTimeField(blank=True, null=True)),
                (
                    "toolset",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="oauth_records",
                        to="toolsets.mcptoolset",
                    ),
                ),
            ],
            options={
                "verbose_name": "OAuth record",
                "constraints": [models.UniqueConstraint(fields=("toolset", "key"), name="one_oauth_record_per_key")],
            },
        ),
    ]
