from decimal import Decimal

import django.core.validators
import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import primer_site.core.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("agents", "0001_initial"),
        ("providers", "0001_initial"),
        ("runs", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="PastUsage",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("day", models.DateField(db_index=True)),
                ("user", models.CharField(max_length=150)),
                ("chain", primer_site.core.fields.JSONText(default=list)),
                ("provider", models.CharField(max_length=63)),
                ("model", models.CharField(max_length=500)),
                ("band", models.PositiveIntegerField()),
                ("calls", models.PositiveIntegerField()),
                ("estimated_calls", models.PositiveIntegerField()),
                ("input_tokens", models.PositiveBigIntegerField()),
                ("output_tokens", models.PositiveBigIntegerField()),
                ("time", models.DurationField()),
                ("failures", models.PositiveIntegerField()),
            ],
            options={
                "verbose_name_plural": "past usage",
            },
        ),
        migrations.CreateModel(
            name="Budget",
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
                    "scope",
                    models.CharField(
                        choices=[("tree", "Each tree of runs"), ("agent", "Each agent"), ("user", "Each user")],
                        help_text="Each gets the whole limit. A tree is one turn or one walk of a graph, with all that it invokes.",
                        max_length=5,
                        verbose_name="applies to",
                    ),
                ),
                (
                    "period",
                    models.CharField(
                        blank=True,
                        choices=[("day", "Day"), ("month", "Month")],
                        help_text="In UTC. For an agent or a user: a tree has no period.",
                        max_length=5,
                    ),
                ),
                (
                    "max_tokens",
                    models.PositiveBigIntegerField(
                        blank=True,
                        help_text="Input and output together.",
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(1000000000000000),
                        ],
                        verbose_name="token limit",
                    ),
                ),
                (
                    "max_cost",
                    models.DecimalField(
                        blank=True,
                        decimal_places=6,
                        help_text="In US dollars.",
                        max_digits=15,
                        null=True,
                        validators=[django.core.validators.MinValueValidator(Decimal("0.000001"))],
                        verbose_name="cost limit",
                    ),
                ),
                (
                    "agent",
                    models.ForeignKey(
                        blank=True,
                        help_text="Count only this agent, with the agents and graphs that it invokes.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="agents.agent",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        blank=True,
                        help_text="Count only this user's runs.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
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
            name="Meter",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("subject", models.CharField(max_length=150)),
                ("starts", models.DateField()),
                ("tokens", models.PositiveBigIntegerField(default=0)),
                ("cost", models.FloatField(default=0)),
                ("unpriced_calls", models.PositiveIntegerField(default=0)),
                ("counted", models.BooleanField(default=False)),
                ("added_tokens", models.PositiveBigIntegerField(default=0)),
                ("added_cost", models.FloatField(default=0)),
                ("allows_unpriced", models.BooleanField(default=False)),
                (
                    "budget",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="meters",
                        to="budgets.budget",
                    ),
                ),
                (
                    "root",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="runs.run",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Hold",
            fields=[
                (
                    "item",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="runs.inboxitem",
                    ),
                ),
                ("provider", models.CharField(max_length=63)),
                ("model", models.CharField(max_length=500)),
                ("review_at", models.DateTimeField(db_index=True, null=True)),
                (
                    "run",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name="+", to="runs.run"),
                ),
                (
                    "meter",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="holds",
                        to="budgets.meter",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Price",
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
                ("model", models.CharField(max_length=500)),
                (
                    "input",
                    models.DecimalField(
                        decimal_places=6,
                        help_text="US dollars for a million input tokens.",
                        max_digits=15,
                        validators=[django.core.validators.MinValueValidator(0)],
                    ),
                ),
                (
                    "output",
                    models.DecimalField(
                        decimal_places=6,
                        help_text="US dollars for a million output tokens.",
                        max_digits=15,
                        validators=[django.core.validators.MinValueValidator(0)],
                    ),
                ),
                (
                    "provider",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="providers.provider"
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
                "abstract": False,
            },
        ),
        migrations.AddConstraint(
            model_name="meter",
            constraint=models.UniqueConstraint(fields=("budget", "starts", "subject"), name="one_meter_per_subject"),
        ),
        migrations.AddConstraint(
            model_name="price",
            constraint=models.UniqueConstraint(fields=("provider", "model"), name="one_price_per_model"),
        ),
    ]
