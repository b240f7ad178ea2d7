"""The speed of one kind of task each."""
