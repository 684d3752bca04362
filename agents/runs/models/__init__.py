"""The rows of transcripts, runs, calls and inbox items."""

from agents.runs.models.inbox import InboxItem, ItemKind, ItemStatus
from agents.runs.models.requests import ClientRequest
from agents.runs.models.runs import (
    ENDED,
    LIVE,
    SETTLED,
    TOKEN_COUNTS,
    CallStatus,
    Run,
    RunStatus,
    Step,
    TokenCounts,
    ToolCall,
    Trust,
)
from agents.runs.models.sources import Source
from agents.runs.models.transcripts import Message, MessageRole, Transcript

__all__ = [
    "ENDED",
    "LIVE",
    "SETTLED",
    "TOKEN_COUNTS",
    "CallStatus",
    "ClientRequest",
    "InboxItem",
    "ItemKind",
    "ItemStatus",
    "Message",
    "MessageRole",
    "Run",
    "RunStatus",
    "Source",
    "Step",
    "TokenCounts",
    "ToolCall",
    "Transcript",
    "Trust",
]
