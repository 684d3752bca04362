import django.core.validators
import django.db.models.deletion
from django.db import migrations, models

import agents.replays.formats
import primer_site.core.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("agents", "0001_initial"),
        ("runs", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Check",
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
                ("description", models.CharField(blank=True, max_length=300)),
                (
                    "messages",
                    primer_site.core.fields.JSONText(
                        default=list, validators=[agents.replays.formats.validate_messages]
                    ),
                ),
                (
                    "system_suffix",
                    models.TextField(blank=True, help_text="What a session or a client added to the system prompt."),
                ),
                (
                    "recording",
                    primer_site.core.fields.JSONText(
                        blank=True, default=list, validators=[agents.replays.formats.validate_recording]
                    ),
                ),
                (
                    "must_call",
                    primer_site.core.fields.JSONText(
                        blank=True, default=list, validators=[agents.replays.formats.validate_texts]
                    ),
                ),
                (
                    "must_not_call",
                    primer_site.core.fields.JSONText(
                        blank=True, default=list, validators=[agents.replays.formats.validate_texts]
                    ),
                ),
                (
                    "conditions",
                    primer_site.core.fields.JSONText(
                        blank=True, default=list, validators=[agents.replays.formats.validate_conditions]
                    ),
                ),
                (
                    "agent",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="checks", to="agents.agent"
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Replay",
            fields=[
                (
                    "transcript",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="runs.transcript",
                    ),
                ),
                ("recording", primer_site.core.fields.JSONText(default=list)),
                ("expectations", primer_site.core.fields.JSONText(default=dict)),
                ("used", primer_site.core.fields.JSONText(default=list)),
                ("parted_at", models.CharField(blank=True, max_length=40)),
                (
                    "of_check",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="replays",
                        to="replays.check",
                    ),
                ),
                (
                    "original",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="runs.run",
                    ),
                ),
                (
                    "run",
                    models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name="+", to="runs.run"),
                ),
            ],
        ),
    ]
