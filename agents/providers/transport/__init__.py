"""HTTP to providers: the session, concurrency limits, and what a failure means."""
