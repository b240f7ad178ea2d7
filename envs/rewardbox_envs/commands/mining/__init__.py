"""What `rewardbox mine` is made of. Read `rows`, then `history` and `anonymity`."""
