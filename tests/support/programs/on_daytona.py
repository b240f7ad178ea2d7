"""Scores on Daytona, and crashes without closing anything."""

from rewardbox import Scorer, load_environment

env, scorer = load_environment("two_sum"), Scorer(mode="daytona")
print(scorer.run(env, env.reference).status)
print(1 / 0)
