"""From a trainer's call to numbers.

Read `function`, which every adapter wraps. It takes rows out of `calls`, watches the share of
`unscored` results, and writes the `run_log`. `adapters` has what the plugins for trainers share.
`neutral` finds a harmless reward for an unscored sample, in the scores that the `ledger` keeps.
`advantages` stands alone.
"""
