"""Deciding approvals and answering questions."""
