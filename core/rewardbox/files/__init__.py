"""Reading and keeping rows. Nothing here knows of tasks.

Read `tables`, which reads the files that people bring, with `long_json` for their JSON and
`padded_csv` for CSV that was typed. `formulas` writes CSV that is safe to open, `spool` keeps rows
out of memory, `splits` chooses what to hold out, and `python_source` parses code. `validation`
says in plain words what is wrong with a value.
"""
