"""From a name, a file or a row to an `Environment`.

Read in this order:

1. `rows`: one dataset row becomes one task, in the format that its columns show. If they show
   none, `nearest` says what would help.
2. `overrides`: fields that the user replaces in every task.
3. `task_set`: tasks by id, each built when it is first used, and kept in `cache`.
4. `loading`: a name, a path or a dataset becomes a set, with `built_in`, `folders` and `hub`.
   `hub_script` finds the data files of a dataset that has a loading script.
5. `group` and `routing`: several sets behind one reward, and which of them a row means.
6. `lookup`: which task a row, a label or an id means. It gives the record in `found`.
7. `twins`: which tasks have the same tests.
8. `carried`, `chats` and `foreign`: what else of a row goes into a dataset for training. `exported`
   finds the task in such a row again.
"""
