"""File storage, and what happens when the disk is full."""
