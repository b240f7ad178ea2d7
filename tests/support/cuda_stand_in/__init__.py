"""Stand-ins for a GPU: its driver, `nvidia-smi`, its device files, and torch's CUDA half.

`machine` installs them for a test. The rest runs in the sandbox: `judge` is the module that a
parent loads, `tensors` stands for torch's CUDA half, and `launches` for the chip.
"""
