"""A function in another language, with tests that are compiled into one program with it.

Read in this order:

1. `outline`: cutting a source into its top-level items.
2. `dialect`: what differs between languages. Each has a module that makes its program.
3. `joining`: which items of the starter and of the answer go into that program.
4. `task`: building it, running it, and the verdict.
"""
