"""What the judges of Python share. All of it runs in the sandbox.

Read `loading`, which compiles and loads an answer, and `verdicts`, which is what a judge records.
`matching` says whether a result is right.
"""
