"""What only some servers refuse. A worker learns it from a refusal, and remembers it for the model's later calls."""

import re
from collections import defaultdict
from enum import Enum

from agents.providers.endpoint import Endpoint


class Quirk(Enum):
    """Each value matches the error text by which the quirk is recognised."""

    ALTERNATES = re.compile(r"alternate|unexpected role|successive user|consecutive (user|messages)", re.IGNORECASE)
    NO_STREAM_OPTIONS = re.compile(r"stream_options|include_usage")
    MAX_COMPLETION_TOKENS = re.compile(r"use '?max_completion_tokens", re.IGNORECASE)
    NO_TEMPERATURE = re.compile(r"unsupported (parameter|value): '?temperature", re.IGNORECASE)
    NO_STOP = re.compile(r"unsupported parameter: '?stop|not support.*\bstop\b", re.IGNORECASE)
    NO_REASONING = re.compile(r"reasoning_content|[.'\"]reasoning\b")


_known: defaultdict[tuple[str, str], set[Quirk]] = defaultdict(set)


def known_quirks(endpoint: Endpoint) -> set[Quirk]:
    """Add one only once a request that heeds it has been accepted."""
    return _known[endpoint.base_url, endpoint.source]
