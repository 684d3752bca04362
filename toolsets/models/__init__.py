"""The rows of toolsets and policies."""

from toolsets.models.credentials import OAuthRecord, UserConnection
from toolsets.models.listings import Health, PinnedText, StoredTool
from toolsets.models.marks import ToolMark
from toolsets.models.policies import EVERY_TOOL, Approvers, Policy
from toolsets.models.servers import LIST_TOOLS_JOB, StoredToolset
from toolsets.servers.kinds import KIND_FIELDS, SETTING_FIELDS, Credentials, Kind

__all__ = [
    "EVERY_TOOL",
    "KIND_FIELDS",
    "LIST_TOOLS_JOB",
    "SETTING_FIELDS",
    "Approvers",
    "Credentials",
    "Health",
    "Kind",
    "OAuthRecord",
    "PinnedText",
    "Policy",
    "StoredTool",
    "StoredToolset",
    "ToolMark",
    "UserConnection",
]
