import django.core.validators
from django.db import migrations, models

import primer_site.core.outbound.git
import primer_site.core.secrets
import primer_site.harnesses.sources


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Harness",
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
                ("description", models.TextField(blank=True)),
                (
                    "source",
                    models.CharField(
                        help_text="A git URL, or a folder on the server.",
                        max_length=2000,
                        validators=[primer_site.core.outbound.git.validate_source],
                    ),
                ),
                (
                    "ref",
                    models.CharField(
                        blank=True,
                        help_text="A branch, a tag or a commit hash. Blank is the default branch, or a folder as it stands.",
                        max_length=255,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A\\w[\\w./@+-]*\\Z", "Give a branch, a tag or a commit hash."
                            )
                        ],
                    ),
                ),
                (
                    "path",
                    models.CharField(
                        blank=True,
                        help_text="Where harness.yaml is, if not at the top.",
                        max_length=1000,
                        validators=[primer_site.harnesses.sources.validate_path],
                        verbose_name="subfolder",
                    ),
                ),
                (
                    "revision",
                    models.CharField(blank=True, help_text="The commit that was last applied.", max_length=64),
                ),
                ("parameters", models.JSONField(blank=True, default=dict)),
                ("secrets", primer_site.core.secrets.EncryptedField(blank=True, default=dict)),
            ],
            options={
                "verbose_name_plural": "harnesses",
                "ordering": ["id"],
                "abstract": False,
            },
        ),
    ]
