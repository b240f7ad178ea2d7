"""Running a kernel on the CPU, from the Triton IR that the real compiler makes of it.

Each value is a NumPy array whose first axis is the programs, so one operation serves thousands of
them. An axis along which a value does not vary has length 1.

Read `simulation`, `ir` and `lockstep`. `arithmetic` and `blocks` hold the operations, `memory` and
`races` watch the loads and stores, and `survey` follows a launch that is too large to run.
"""
