"""Streaming a run to sockets and to requests that wait for it."""
