"""Reading and keeping rows. Nothing here knows of tasks.

Read `tables`, which reads the files that people bring, with `long_json` for their JSON. `formulas`
writes CSV that is safe to open, `column_types` gives each column one type, `spool` keeps rows out
of memory, and `splits` chooses what to hold out. `python_source` parses code, and `validation` puts
pydantic's refusal on one line.
"""
