"""`babycoder serve`: workflows, runs and a page over HTTP."""
