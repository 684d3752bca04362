import functools

import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import primer_site.core.fields
import primer_site.core.ids
import primer_site.core.secrets


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("agents", "0001_initial"),
        ("chats", "0001_initial"),
        ("core", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="LinkCode",
            fields=[
                (
                    "user",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                ("digest", models.CharField(editable=False, max_length=64, unique=True)),
                ("expires_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Bridge",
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
                        choices=[("slack", "Slack"), ("email", "Email"), ("webhook", "Webhook")], max_length=10
                    ),
                ),
                (
                    "enabled",
                    models.BooleanField(default=True, help_text="Switched off, it takes in and sends nothing."),
                ),
                ("url", models.CharField(blank=True, max_length=2000, verbose_name="URL")),
                ("username", models.CharField(blank=True, max_length=254)),
                ("token", primer_site.core.secrets.EncryptedField(blank=True, default=str)),
                ("secret", primer_site.core.secrets.EncryptedField(blank=True, default=str)),
                ("channel", models.CharField(blank=True, max_length=30)),
                ("sender", models.EmailField(blank=True, max_length=254)),
                ("recipients", models.JSONField(blank=True, default=list)),
                ("events", models.JSONField(blank=True, default=list)),
                ("origin", models.CharField(blank=True, editable=False, max_length=300)),
                (
                    "agent",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="bridges",
                        to="agents.agent",
                    ),
                ),
                (
                    "owner",
                    models.ForeignKey(
                        blank=True,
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
            name="Delivery",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "reference",
                    models.CharField(
                        default=functools.partial(primer_site.core.ids.new_id, *("delivery", 20), **{}), max_length=40
                    ),
                ),
                ("event", models.CharField(max_length=30)),
                ("about", models.CharField(blank=True, db_index=True, max_length=40)),
                ("to", models.CharField(blank=True, max_length=254)),
                ("in_order", models.BooleanField(default=False)),
                ("payload", primer_site.core.fields.JSONText(default=dict)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("sending", "Sending"),
                            ("retrying", "Retrying"),
                            ("delivered", "Delivered"),
                            ("failed", "Failed"),
                        ],
                        default="queued",
                        max_length=10,
                    ),
                ),
                ("attempts", models.PositiveIntegerField(default=0)),
                ("due_at", models.DateTimeField(blank=True, default=django.utils.timezone.now, null=True)),
                ("error", models.TextField(blank=True)),
                ("receipt", models.CharField(blank=True, max_length=100)),
                ("created_at", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                ("ended_at", models.DateTimeField(blank=True, null=True)),
                (
                    "bridge",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="deliveries",
                        to="bridges.bridge",
                    ),
                ),
                (
                    "replaces",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="bridges.delivery",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "deliveries",
                "ordering": ["-id"],
                "indexes": [
                    models.Index(fields=["bridge", "-id"], name="bridges_del_bridge__3f2ee7_idx"),
                    models.Index(
                        condition=models.Q(("due_at__isnull", False)), fields=["bridge", "to", "id"], name="undelivered"
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="SlackEvent",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.CharField(max_length=100)),
                ("created_at", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                (
                    "bridge",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="bridges.bridge",
                    ),
                ),
            ],
            options={
                "verbose_name": "Slack event",
                "constraints": [models.UniqueConstraint(fields=("bridge", "key"), name="one_handling_per_event")],
            },
        ),
        migrations.CreateModel(
            name="SlackLink",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("team", models.CharField(max_length=30)),
                ("slack_user", models.CharField(max_length=30)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="slack_links",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "verbose_name": "Slack link",
                "ordering": ["-id"],
                "constraints": [models.UniqueConstraint(fields=("team", "slack_user"), name="one_link_per_slack_user")],
            },
        ),
        migrations.CreateModel(
            name="SlackThread",
            fields=[
                (
                    "chat",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="chats.chat",
                    ),
                ),
                ("channel", models.CharField(max_length=30)),
                ("ts", models.CharField(max_length=30)),
                (
                    "bridge",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="threads",
                        to="bridges.bridge",
                    ),
                ),
            ],
            options={
                "verbose_name": "Slack thread",
                "constraints": [
                    models.UniqueConstraint(fields=("bridge", "channel", "ts"), name="one_chat_per_thread")
                ],
            },
        ),
    ]
