import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import agents.limits


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("providers", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Agent",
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
                ("version", models.PositiveIntegerField(default=0, editable=False)),
                ("description", models.TextField(blank=True, validators=[agents.limits.validate_description])),
                ("model", models.CharField(max_length=500)),
                ("tools", models.JSONField(blank=True, default=list, validators=[agents.limits.validate_tools])),
                (
                    "system_prompt",
                    models.JSONField(blank=True, default=list, validators=[agents.limits.validate_prompt_parts]),
                ),
                ("compaction_prompt", models.TextField(blank=True, validators=[agents.limits.validate_prompt])),
                ("temperature", models.FloatField(blank=True, null=True)),
                (
                    "max_output_tokens",
                    models.PositiveIntegerField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(10000000),
                        ],
                    ),
                ),
                (
                    "max_tool_rounds",
                    models.PositiveIntegerField(
                        default=50,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(10000),
                        ],
                    ),
                ),
                (
                    "min_role",
                    models.CharField(
                        choices=[("member", "Member"), ("operator", "Operator"), ("admin", "Admin")],
                        default="member",
                        max_length=10,
                        verbose_name="minimum role",
                    ),
                ),
                ("kept_tools", models.JSONField(default=dict, editable=False)),
                ("pins", models.JSONField(default=dict, editable=False)),
                ("denied_tools", models.JSONField(default=dict, editable=False)),
                (
                    "provider",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="agents",
                        to="providers.provider",
                        verbose_name="LLM provider",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="AgentVersion",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("description", models.TextField(blank=True, validators=[agents.limits.validate_description])),
                ("model", models.CharField(max_length=500)),
                ("tools", models.JSONField(blank=True, default=list, validators=[agents.limits.validate_tools])),
                (
                    "system_prompt",
                    models.JSONField(blank=True, default=list, validators=[agents.limits.validate_prompt_parts]),
                ),
                ("compaction_prompt", models.TextField(blank=True, validators=[agents.limits.validate_prompt])),
                ("temperature", models.FloatField(blank=True, null=True)),
                (
                    "max_output_tokens",
                    models.PositiveIntegerField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(10000000),
                        ],
                    ),
                ),
                (
                    "max_tool_rounds",
                    models.PositiveIntegerField(
                        default=50,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(10000),
                        ],
                    ),
                ),
                (
                    "min_role",
                    models.CharField(
                        choices=[("member", "Member"), ("operator", "Operator"), ("admin", "Admin")],
                        default="member",
                        max_length=10,
                        verbose_name="minimum role",
                    ),
                ),
                ("agent_name", models.CharField(db_index=True, max_length=63)),
                ("number", models.PositiveIntegerField()),
                ("provider", models.CharField(max_length=63, verbose_name="LLM provider")),
                ("created_by", models.CharField(blank=True, max_length=150)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "agent",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="versions",
                        to="agents.agent",
                    ),
                ),
            ],
            options={
                "ordering": ["-number"],
            },
        ),
        migrations.AddField(
            model_name="agent",
            name="current",
            field=models.ForeignKey(
                editable=False,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="agents.agentversion",
            ),
        ),
        migrations.AddConstraint(
            model_name="agentversion",
            constraint=models.UniqueConstraint(fields=("agent", "number"), name="one_version_of_each_number"),
        ),
    ]
