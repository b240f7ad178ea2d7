"""What runs a project's tests, in the process that also runs the answer's code.

It runs on the project's interpreter, which may be Python 3.8, and imports nothing else of ours.
`main` is the script, and `reporting` tells the judge how each test ended. `watch` says whose code
is acting, for the defences: `rewriting`, `wildcards`, `reading`, `hiding` and `bindings`.
"""
