"""From a trainer's call to numbers.

Read `function`, which every adapter wraps. It takes rows out of `calls`, leaves those of `mixes` to
other rewards, watches the share of `unscored` results, and writes the `run_log`. `neutral` finds a
harmless reward for an unscored sample, in the scores that the `ledger` keeps, and `split_batch`
does so across a trainer's processes. `metrics` is what a trainer logs. `advantages` stands alone.
"""
