"""From a name, a file or a row to an `Environment`.

Read in this order. Each folder imports only those before it.

1. `rows`: one row of a dataset becomes one task.
2. `training`: what else of a row goes into a dataset for a trainer.
3. `sources`: a name, a path or a dataset becomes a set of tasks.
4. `lookup`: which task a trainer's row, label or id means.
"""
