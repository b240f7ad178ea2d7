"""The judge, the reference and the runner, as they work with a GPU.

A GPU is held only while it works. So each child does all that it can on the host first, and
starts CUDA when the judge has been given a turn. It leaves its results in shared memory and is
ended, which ends its context and the turn. The judge compares them after that.

Read `judge`, `turns`, `reference` and `runner`. A parent loads `on_gpu`.
"""
