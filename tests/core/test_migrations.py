from django.db import migrations
from django.db.migrations.loader import MigrationLoader


def test_no_migration_has_sql_that_a_new_database_would_miss():
    operations = [each for migration in MigrationLoader(None).disk_migrations.values() for each in migration.operations]
    assert len(operations) > 100 and not any(isinstance(each, migrations.RunSQL) for each in operations)
