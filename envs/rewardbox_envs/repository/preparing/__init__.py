"""`rewardbox prepare`: the only code that downloads anything or runs a project's build.

Read `preparer` first. The steps are `clones`, `environments`, `trees` and `proving`.
"""
