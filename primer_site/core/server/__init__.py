"""Error pages, the health check, the check of Origin, and the base of every socket."""
