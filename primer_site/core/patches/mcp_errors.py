"""The MCP SDK hands a transport's exception to the waiting request only if it is of one private class."""

from mcp.shared._per_request_error import PerRequestError


class ReachesTheCaller(PerRequestError):
    """The SDK would blur any other exception, or leave the caller waiting."""
