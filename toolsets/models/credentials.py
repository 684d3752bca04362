"""What primer holds to sign in to a toolset's server, besides the toolset's own secrets."""

from django.db import models
from django.utils import timezone

from primer_site.core.models import User
from primer_site.core.secrets import EncryptedField
from toolsets.models.servers import StoredToolset
from toolsets.servers.server import Server


class OAuthRecord(models.Model):
    """What the MCP SDK keeps under one key: tokens, a client's registration, or an authorization under way."""

    toolset = models.ForeignKey(StoredToolset, models.CASCADE, related_name="oauth_records", db_index=False)
    # Whose tokens they are, where each user has their own.
    user = models.ForeignKey(User, models.CASCADE, null=True, blank=True, related_name="+")
    key = models.CharField(max_length=128)
    kind = models.CharField(max_length=40)
    value = EncryptedField(editable=False)
    expires_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        verbose_name = "OAuth record"
        constraints = [models.UniqueConstraint(fields=["toolset", "key"], name="one_oauth_record_per_key")]

    def __str__(self) -> str:
        return f"{self.kind} of {self.toolset_id}"


class UserConnection(models.Model):
    """One user's own account at a `per_user` toolset."""

    toolset = models.ForeignKey(StoredToolset, models.CASCADE, related_name="connections", db_index=False)
    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    # By the toolset's `user_secrets`. Empty for OAuth, whose tokens are records.
    secrets = EncryptedField(default=dict, editable=False)
    connected_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["toolset", "user"], name="one_connection_per_user")]

    def __str__(self) -> str:
        return f"{self.user} at {self.toolset_id}"

    @property
    def server(self) -> Server:
        return self.toolset.server.for_user(self.user_id, self.secrets)
