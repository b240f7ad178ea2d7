"""Code that runs in the sandbox's own processes.

Read `startup`, and then `supervise`, `confine` and `judging`. `protocol` is what they say to each
other, and `signals` shields them from outside. Everything here keeps to the standard library: each
import makes every fork slower.
"""
