"""Thumbs up and down on answers, and what operators learn from them."""
