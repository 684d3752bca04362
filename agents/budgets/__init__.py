"""Prices, and limits on tokens and cost."""
