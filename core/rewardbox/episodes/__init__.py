"""Tasks of several steps.

Read `moves`, the records of an episode and the base of tasks that keep state, and then `episode`,
which plays one step by step on any scorer.
"""
