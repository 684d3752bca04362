"""The SDK's OAuth client, with the database as its store. Import it on first use, as the SDK is slow to load."""

from datetime import timedelta

import httpx2
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from mcp.client.oauth import OAuthApp, StoreKey, UserAuth

from primer_site.core.outbound.settings import tls_context
from primer_site.core.runtime.event_loop import db
from toolsets.models import OAuthRecord, StoredToolset


class Store:
    """One toolset's records, which every worker shares."""

    def __init__(self, toolset_id: str) -> None:
        self.toolset_id = toolset_id

    async def get(self, key: StoreKey, /) -> str | None:
        return await db(self._get, key)

    async def compare_and_set(self, key: StoreKey, expected: str | None, value: str | None, ttl: int | None, /) -> bool:
        return await db(self._compare_and_set, key, expected, value, ttl)

    def _records(self) -> QuerySet[OAuthRecord]:
        return OAuthRecord.objects.filter(toolset=self.toolset_id)

    def _get(self, key: StoreKey) -> str | None:
        live = self._records().exclude(expires_at__lte=timezone.now())
        return live.filter(key=str(key)).values_list("value", flat=True).first()

    @transaction.atomic
    def _compare_and_set(self, key: StoreKey, expected: str | None, value: str | None, ttl: int | None) -> bool:
        # The toolset's row is the lock, since the key may have none yet.
        toolset = StoredToolset.objects.select_for_update().only("id").get(pk=self.toolset_id)
        if self._get(key) != expected:
            return False
        now = timezone.now()
        (self._records().filter(key=str(key)) | self._records().filter(expires_at__lte=now)).delete()
        if value is not None:
            expires_at = None if ttl is None else now + timedelta(seconds=ttl)
            toolset.oauth_records.create(key=str(key), kind=key.kind, value=value, expires_at=expires_at)
        return True


def _http_client() -> httpx2.AsyncClient:
    return httpx2.AsyncClient(verify=tls_context())


def app_for(toolset_id: str, redirect_uri: str | None = None) -> OAuthApp:
    return OAuthApp("primer", store=Store(toolset_id), redirect_uri=redirect_uri, http_client_factory=_http_client)


def auth_for(toolset_id: str, url: str, redirect_uri: str | None = None) -> UserAuth:
    """The tokens belong to the toolset, and to no one user."""
    return app_for(toolset_id, redirect_uri).auth(url, user_id=toolset_id)
