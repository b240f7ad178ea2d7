"""A judge's process, and what a judge can do in it."""
