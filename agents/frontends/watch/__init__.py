"""`babycoder watch`: starting work when a file, the clock or a process says so."""
