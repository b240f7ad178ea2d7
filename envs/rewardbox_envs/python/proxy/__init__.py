"""Calls between a task's code and the answer, which live in different processes."""
