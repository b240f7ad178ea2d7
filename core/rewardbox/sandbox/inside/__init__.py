"""Code that runs in the sandbox's own processes.

Everything here keeps to the standard library: each import makes every fork slower.
"""
