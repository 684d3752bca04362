"""The console's own pages: home, first-run setup, usage, workers and jobs."""
