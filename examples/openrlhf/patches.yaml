# Commits to the Triton kernels of 14 projects. The reward is likeness to the real change.
family: patches
actor.model_name_or_path: Qwen/Qwen2.5-Coder-7B-Instruct
ds.adam_offload: true  # every weight is trained, so the optimiser's state goes to the host
data.max_len: 7168
rollout.max_new_tokens: 1024
train.micro_batch_size: 1
