"""Turning runs into a result, whatever language they were in. Kinds import it from `authoring`.

Read `cases`, which applies a scoring mode, and then `reference`, which holds an answer against its
task's reference for blame, for its time limit and for efficiency. `timing` has the arithmetic.
"""
