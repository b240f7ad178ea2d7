"""The child that runs the task's own model. Read `child`, and then `sizing` and `drawing`."""
