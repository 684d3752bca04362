from typing import Any

from django.db import migrations

from primer_site.core.backups.masking_migration import add_address_keys, mask_audit_entries, mask_stored_addresses
from primer_site.core.secrecy.detection import Scrubber


def mask_keys(apps: Any, schema_editor: Any) -> None:
    mask_audit_entries(apps, "bridge", ("url",))
    deliveries = apps.get_model("bridges", "Delivery").objects
    for bridge, keys in mask_stored_addresses(apps.get_model("bridges", "Bridge"), ("url",)).items():
        scrub = Scrubber(keys)
        for error in set(deliveries.filter(bridge=bridge).values_list("error", flat=True)):
            if scrub(error) != error:
                deliveries.filter(bridge=bridge, error=error).update(error=scrub(error))


class Migration(migrations.Migration):
    dependencies = [("bridges", "0001_initial"), ("core", "0001_initial")]

    operations = [add_address_keys("bridge"), migrations.RunPython(mask_keys)]
