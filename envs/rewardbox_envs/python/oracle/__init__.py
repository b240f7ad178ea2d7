"""A function that must return what the task's reference does."""
