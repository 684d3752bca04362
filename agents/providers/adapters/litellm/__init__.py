"""The hosted kinds that have no adapter of their own."""
