"""From one row of a dataset to one task.

Read `columns`, which cleans a row, then `formats`, which finds the layouts that it fits, and then
`reading`. `overrides` replaces fields in the task, `exported` finds the task in a row that we
wrote, and `advice` says what a row lacks.
"""
