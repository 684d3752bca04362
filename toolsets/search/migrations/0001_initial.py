import uuid

import django.core.validators
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Revision",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("token", models.UUIDField(default=uuid.uuid4)),
            ],
        ),
        migrations.CreateModel(
            name="SearchSettings",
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
                ("provider", models.CharField(blank=True, help_text="Blank means the built-in model.", max_length=63)),
                (
                    "model",
                    models.CharField(
                        blank=True,
                        help_text="As the provider names it, such as nomic-embed-text.",
                        max_length=500,
                        verbose_name="embedding model",
                    ),
                ),
            ],
            options={
                "verbose_name": "search settings",
                "verbose_name_plural": "search settings",
                "ordering": ["id"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Vector",
            fields=[
                (
                    "digest",
                    models.CharField(
                        help_text="Of the model's name and the text.", max_length=32, primary_key=True, serialize=False
                    ),
                ),
                ("model", models.TextField()),
                ("numbers", models.BinaryField()),
            ],
        ),
    ]
