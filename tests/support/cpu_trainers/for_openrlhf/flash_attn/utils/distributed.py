from flash_attn import needs_cuda

all_gather = needs_cuda
