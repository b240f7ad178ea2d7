"""The process that holds the expected outputs, and directs one child at a time.

An answer's Python never sees an input and never gives an output. It is run only to record a plan:
its buffers, its copies and its kernel launches. Another process carries that plan out.

Read `examination` and `on_cpu`, and then `calls`, `children` and `serving`.
"""
