from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("budgets", "0003_fill_costs")]

    operations = [migrations.RemoveField("meter", "allows_unpriced"), migrations.RemoveField("pastusage", "band")]
