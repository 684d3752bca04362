"""Searching chats and sessions by the words of their messages."""
