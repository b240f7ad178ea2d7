"""Trying a task with answers that should pass, and with answers that should not."""
