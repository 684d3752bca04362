"""Running agents. Start at `loop.py`."""
