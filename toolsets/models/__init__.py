from toolsets.models.policies import EVERY_TOOL, Approvers, Policy
from toolsets.models.servers import (
    KIND_FIELDS,
    LIST_TOOLS_JOB,
    Health,
    Kind,
    McpTool,
    McpToolset,
    OAuthRecord,
    PinnedText,
)

__all__ = [
    "EVERY_TOOL",
    "KIND_FIELDS",
    "LIST_TOOLS_JOB",
    "Approvers",
    "Health",
    "Kind",
    "McpTool",
    "McpToolset",
    "OAuthRecord",
    "PinnedText",
    "Policy",
]
