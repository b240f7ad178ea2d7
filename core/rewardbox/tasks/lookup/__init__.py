"""Which task a row, a label or an id means. Every adapter, command and server asks here.

Read `found`, which is the answer, and then `task_lookup`. `router` picks a group's member or a
route, `ids` finds an id in a set or a group, `labels` reads a trainer's one label, and
`recognition` knows a row that has come before.
"""
