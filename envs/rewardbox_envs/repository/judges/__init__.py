"""These run in the sandbox, and keep to the standard library.

`judge` copies a tree and starts `runner`, which runs on the project's own interpreter.
"""
