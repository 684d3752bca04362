"""What a worker last saw of a stored toolset's server."""

import json
from typing import Any

from django.db import models

from toolsets import registry
from toolsets.contract import SEPARATOR, Tool
from toolsets.models.servers import StoredToolset
from toolsets.servers.server import MAX_NAME_LENGTH


class Health(models.Model):
    """What a worker last saw of a toolset's server."""

    toolset = models.OneToOneField(StoredToolset, models.CASCADE, primary_key=True, related_name="health")
    checked_at = models.DateTimeField()
    problem = models.TextField(blank=True)
    stderr = models.TextField(blank=True)

    class Meta:
        verbose_name_plural = "health"

    def __str__(self) -> str:
        return self.toolset_id


class StoredTool(models.Model):
    """One entry of a server's last listing."""

    id = models.CharField(primary_key=True, max_length=63 + len(SEPARATOR) + MAX_NAME_LENGTH)
    toolset = models.ForeignKey(StoredToolset, models.CASCADE, related_name="tools")
    name = models.CharField(max_length=MAX_NAME_LENGTH)
    description = models.TextField(blank=True)
    # Text, since PostgreSQL's jsonb would reorder the properties, and a model writes arguments in their order.
    schema_json = models.TextField("input schema")
    fingerprint = models.CharField(max_length=32)
    problem = models.TextField(blank=True, help_text="Why the tool is not offered to agents.")
    # From the server's hints or the tool's name. Once either is true, no later listing makes it false.
    acts = models.BooleanField(null=True)
    destroys = models.BooleanField(default=False)
    # For an OpenAPI toolset: the fields of `toolsets.openapi.operation.Operation`.
    operation = models.JSONField(null=True, blank=True)

    class Meta:
        verbose_name = "listed tool"

    def __str__(self) -> str:
        return self.id

    def as_tool(self, safe_names: list[str], trusted: bool) -> Tool:
        texts = self.toolset_id, self.name, self.description, json.loads(self.schema_json)
        marks: dict[str, Any] = {"trusted": trusted, "acts": self.acts, "destroys": self.destroys}
        return Tool(*texts, self.name in safe_names, fingerprint=self.fingerprint, **marks)


class PinnedText(models.Model):
    """What a tool said of itself when it was pinned. Agents name it by its fingerprint, and it never changes."""

    fingerprint = models.CharField(primary_key=True, max_length=32)
    description = models.TextField(blank=True)
    schema_json = models.TextField("input schema")

    def __str__(self) -> str:
        return self.fingerprint


def listed_schema(tool_id: str) -> dict[str, Any] | None:
    """None unless the tool is listed."""
    if found := registry.find(tool_id):
        return found.input_schema
    listed = StoredTool.objects.filter(pk=tool_id).values_list("schema_json", flat=True).first()
    return None if listed is None else json.loads(listed)
