"""An answer that is scored by a program of the task's own."""
