"""An answer that is scored by a program of the task's own.

Read `task`, and then `judge`, which is told the `settings`. `solution` leads the verifier to the
answer's process.
"""
