"""Error pages, the health check and the base of every socket."""
