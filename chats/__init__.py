"""Chats: their pages, API, socket, attachments and hand-off."""
