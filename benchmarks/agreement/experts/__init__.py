"""Kernels from four Triton libraries, each wrapped as the answer to a task in plain torch.

Read `sources` first. It takes each task and its `ModelNew` from `wrappers`, and `bundler` joins
them with the library's own code, which `libraries` reads from a clone. The files in `wrappers` and
`stand_ins` are only ever read as text, so that a library's code runs nowhere but in the sandbox.
"""
