"""The judge of kernel tasks. All of this runs in the sandbox.

An answer's Python never sees an input and never gives an output. It is run only to record a plan:
its buffers, its copies and its kernel launches. Another process carries that plan out.
"""
