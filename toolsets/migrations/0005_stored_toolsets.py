from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("toolsets", "0004_teams")]

    operations = [
        migrations.RenameModel("McpToolset", "StoredToolset"),
        migrations.RenameModel("McpTool", "StoredTool"),
        migrations.AlterModelOptions("storedtool", {"verbose_name": "listed tool"}),
    ]
