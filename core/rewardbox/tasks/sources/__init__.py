"""From a name, a path or a dataset to a set of tasks.

Read `task_set`, whose tasks are built when first used and kept in `cache`, and then `loading`,
which opens `built_in` tasks, `folders` and files. `group` names several sets.
"""
