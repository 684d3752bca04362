"""The rows of transcripts, runs, calls and inbox items."""

from agents.runs.models.inbox import InboxItem, ItemKind, ItemStatus
from agents.runs.models.requests import ClientRequest
from agents.runs.models.runs import LIVE, SETTLED, CallStatus, Run, RunStatus, Step, ToolCall, Trust
from agents.runs.models.sources import Source
from agents.runs.models.transcripts import Message, MessageRole, Transcript

__all__ = [
    "LIVE",
    "SETTLED",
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
    "ToolCall",
    "Transcript",
    "Trust",
]
