"""The judge of kernel tasks. All of this runs in the sandbox.

An answer's Python never sees an input and never gives an output. It is run only to record a plan:
its buffers, its copies and its kernel launches. Another process carries that plan out.

The judge: `judge`, `calls`, `full_size`, `rules`, `known` and `children`.
Its child for the reference: `reference`, `sizing` and `drawing`.
Its child for the answer's Python: `tracing`, `operations`, `launches`, `plan` and `weights`.
Its child that runs plans: `runner`, `replay`, `lowering`, `inspection` and `simulator`.
What passes between them: `wire`, `trials`, `reports`, `work` and `kernels`.
What each does otherwise on a GPU: `devices` and `gpu`.
"""
