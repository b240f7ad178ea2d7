"""Stand-ins for a GPU: its driver, `nvidia-smi`, its device files, and torch's CUDA half."""
