"""What `rewardbox mine` is made of. Read in this order.

1. `causes`: why a commit makes no task, and the option that would admit it.
2. `rows`: from a commit to a row. `history` reads the commits.
3. `boilerplate`, `vagueness` and `anonymity`: from a message to a problem.
4. `copies`: files that must stay on one side of the split.
"""
