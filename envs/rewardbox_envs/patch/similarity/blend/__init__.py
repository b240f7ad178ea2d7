"""The metric `blend`, which compares changes as code, by what they write and where.

`score` has the formula. `readings` chooses how each file is read, and `changes` finds what was done
to it. `exactness` and `resemblance` compare an answer's changes with the real ones.
"""

from rewardbox_envs.patch.similarity.blend.score import blend

__all__ = ["blend"]
