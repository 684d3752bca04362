import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import primer_site.core.fields
import primer_site.core.secrets
import sessions.triggers.events
import sessions.triggers.schedules


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("agent_sessions", "0001_initial"),
        ("agents", "0001_initial"),
        ("graphs", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Trigger",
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
                    "description",
                    models.TextField(blank=True, validators=[django.core.validators.MaxLengthValidator(2000)]),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[("schedule", "Schedule"), ("once", "Once"), ("webhook", "Webhook")], max_length=10
                    ),
                ),
                (
                    "cron",
                    models.CharField(
                        blank=True, max_length=200, validators=[sessions.triggers.schedules.validate_cron]
                    ),
                ),
                (
                    "timezone",
                    models.CharField(
                        blank=True,
                        default="UTC",
                        max_length=64,
                        validators=[sessions.triggers.schedules.validate_zone],
                        verbose_name="time zone",
                    ),
                ),
                ("at", models.DateTimeField(blank=True, null=True)),
                (
                    "secret",
                    primer_site.core.secrets.EncryptedField(
                        blank=True, default="", validators=[django.core.validators.MaxLengthValidator(1000)]
                    ),
                ),
                (
                    "input",
                    primer_site.core.fields.JSONText(
                        blank=True, null=True, validators=[sessions.triggers.events.validate_input]
                    ),
                ),
                ("enabled", models.BooleanField(default=True)),
                ("allow_overlap", models.BooleanField(default=False)),
                ("next_at", models.DateTimeField(db_index=True, editable=False, null=True)),
                ("failures", models.PositiveIntegerField(default=0, editable=False)),
                ("last_failure", models.TextField(blank=True, editable=False)),
                (
                    "agent",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="triggers",
                        to="agents.agent",
                    ),
                ),
                (
                    "graph",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="triggers",
                        to="graphs.graph",
                    ),
                ),
                (
                    "run_as",
                    models.ForeignKey(
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Firing",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "cause",
                    models.CharField(
                        choices=[("clock", "Clock"), ("webhook", "Webhook"), ("manual", "Manual")], max_length=10
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[("started", "Started"), ("skipped", "Skipped"), ("failed", "Failed")], max_length=10
                    ),
                ),
                ("detail", models.TextField(blank=True)),
                ("due_at", models.DateTimeField(blank=True, null=True)),
                ("delivery", models.CharField(blank=True, max_length=200)),
                ("idempotency_key", models.CharField(blank=True, max_length=200)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "session",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="agent_sessions.session",
                    ),
                ),
                (
                    "trigger",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="firings",
                        to="triggers.trigger",
                    ),
                ),
            ],
            options={
                "ordering": ["-created_at"],
            },
        ),
        migrations.AddConstraint(
            model_name="trigger",
            constraint=models.CheckConstraint(
                condition=models.Q(("agent__isnull", True), ("graph__isnull", True), _connector="XOR"),
                name="trigger_has_an_agent_or_a_graph",
            ),
        ),
        migrations.AddIndex(
            model_name="firing",
            index=models.Index(fields=["trigger", "-created_at"], name="triggers_fi_trigger_588bb7_idx"),
        ),
        migrations.AddConstraint(
            model_name="firing",
            constraint=models.UniqueConstraint(fields=("trigger", "due_at"), name="one_firing_per_time"),
        ),
        migrations.AddConstraint(
            model_name="firing",
            constraint=models.UniqueConstraint(
                condition=models.Q(("delivery__gt", ""), ("status", "started")),
                fields=("trigger", "delivery"),
                name="one_session_per_delivery",
            ),
        ),
        migrations.AddConstraint(
            model_name="firing",
            constraint=models.UniqueConstraint(
                condition=models.Q(("idempotency_key__gt", ""), ("status", "started")),
                fields=("trigger", "idempotency_key"),
                name="one_session_per_idempotency_key",
            ),
        ),
    ]
