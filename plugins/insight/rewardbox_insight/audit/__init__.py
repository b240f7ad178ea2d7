"""Trying a task with answers that should pass, and with answers that should not.

Read `findings`, then `auditor` for a set and `checks` for one task. Each kind says what to try.
"""
