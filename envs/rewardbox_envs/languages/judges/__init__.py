"""These run in the sandbox, and keep to the standard library.

Each module gets a parent of its own, so running a program never ends a compiler that is warm.
"""
