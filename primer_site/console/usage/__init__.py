"""The Usage page, its API and its export."""
