from flash_attn import needs_cuda

index_first_axis = pad_input = rearrange = unpad_input = needs_cuda
