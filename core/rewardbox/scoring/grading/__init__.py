"""Turning runs into a result, whatever language they were in. Kinds import it from `authoring`.

Read `cases`, which applies a scoring mode, and `blame`, which says whose fault a failure is. Then
`reference` runs a task's reference for that, for the time limit and for efficiency. `timing` has
the arithmetic.
"""
