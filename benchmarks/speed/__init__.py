"""How fast scoring is. `drivers/` holds the scripts that run other graders."""
