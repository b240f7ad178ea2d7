"""OpenRLHF always imports these, and calls them only for packed samples and ring attention."""


def needs_cuda(*_, **__):
    raise RuntimeError("flash-attn needs CUDA")
