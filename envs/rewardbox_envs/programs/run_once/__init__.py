"""Running a program once, for a caller who judges it, as a server's `/run_code` does."""
