"""What runs in a process: the event loop, database threads, the worker, jobs and news."""
