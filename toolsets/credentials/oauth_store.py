"""Where the MCP SDK's OAuth client keeps its records. Every worker shares them, so only one refreshes a token."""

from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from primer_site.core.runtime.event_loop import patient_db
from toolsets.models import OAuthRecord, StoredToolset


class Store:
    """A key is the SDK's `StoreKey`, or a text for a note of our own."""

    def __init__(self, toolset_id: str, user_id: int | None = None) -> None:
        self.toolset_id, self.user_id = toolset_id, user_id

    async def get(self, key: Any, /) -> str | None:
        return await patient_db(self._get, key)

    async def compare_and_set(self, key: Any, expected: str | None, value: str | None, ttl: int | None, /) -> bool:
        return await patient_db(self._compare_and_set, key, expected, value, ttl)

    def _records(self) -> QuerySet[OAuthRecord]:
        return OAuthRecord.objects.filter(toolset=self.toolset_id)

    def _get(self, key: Any) -> str | None:
        live = self._records().exclude(expires_at__lte=timezone.now())
        return live.filter(key=str(key)).values_list("value", flat=True).first()

    @transaction.atomic
    def _compare_and_set(self, key: Any, expected: str | None, value: str | None, ttl: int | None) -> bool:
        # The toolset's row is the lock, since the key may have none yet.
        toolset = StoredToolset.objects.select_for_update(no_key=True).defer(None).only("id").get(pk=self.toolset_id)
        if self._get(key) != expected:
            return False
        now = timezone.now()
        (self._records().filter(key=str(key)) | self._records().filter(expires_at__lte=now)).delete()
        if value is not None:
            expires_at = None if ttl is None else now + timedelta(seconds=ttl)
            kind = getattr(key, "kind", "note")
            toolset.oauth_records.create(
                key=str(key), kind=kind, user_id=self.user_id, value=value, expires_at=expires_at
            )
        return True
