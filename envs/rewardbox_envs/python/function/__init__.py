"""A function that is called with data.

Read `task`, and then `judge`, which is told the `settings`. `probes` is for the audit.
"""
