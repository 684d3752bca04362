from django.db import migrations, models

import primer_site.core.fields


class Migration(migrations.Migration):
    dependencies = [("budgets", "0001_initial")]

    operations = [
        migrations.AddField("meter", "uncounted_models", primer_site.core.fields.JSONText(default=list)),
        migrations.AddField("pastusage", "cost", models.FloatField(null=True)),
        migrations.AddField("pastusage", "ended_at", models.DateTimeField(null=True)),
    ]
