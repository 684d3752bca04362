"""The rows of toolsets and policies."""

from toolsets.models.marks import ToolMark
from toolsets.models.policies import EVERY_TOOL, Approvers, Policy
from toolsets.models.servers import (
    KIND_FIELDS,
    LIST_TOOLS_JOB,
    SETTING_FIELDS,
    Health,
    Kind,
    OAuthRecord,
    PinnedText,
    StoredTool,
    StoredToolset,
)

__all__ = [
    "EVERY_TOOL",
    "KIND_FIELDS",
    "LIST_TOOLS_JOB",
    "SETTING_FIELDS",
    "Approvers",
    "Health",
    "Kind",
    "OAuthRecord",
    "PinnedText",
    "Policy",
    "StoredTool",
    "StoredToolset",
    "ToolMark",
]
