"""A function that must return what the task's reference does.

Read `task`, and then `judge`, which is told the `settings`. `probes` is for the audit.
"""
