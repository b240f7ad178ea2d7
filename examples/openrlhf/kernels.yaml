# Triton kernels for KernelBench's level 1, checked on the CPU.
family: kernels
actor.model_name_or_path: Qwen/Qwen3-4B-Instruct-2507
ds.adam_offload: true  # every weight is trained, so the optimiser's state goes to the host
data.max_len: 4096
rollout.max_new_tokens: 2048
train.num_episodes: 50
