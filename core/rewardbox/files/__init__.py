"""Reading and keeping rows. Nothing here knows of tasks.

Read `tables`, which reads the files that people bring. `long_json` parses their JSON, `spool` keeps
rows out of memory, and `splits` chooses what to hold out. `python_source` parses code.
"""
