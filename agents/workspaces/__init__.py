"""Folders that agents work in, their file tools and the sandbox for commands."""
