# Triton kernels for Dr. Kernel's tasks, checked on the CPU, which estimates their speed. To time them on a GPU of their own:
#   CUDA_VISIBLE_DEVICES=0 python examples/openrlhf/train.py examples/openrlhf/kernels.yaml --reward_gpus 1
family: kernels
# `staged` pays a wrong answer 0.1 if it compiles, and 0.2 if it also runs, so that early groups differ.
# One that could have been written for any task gets 0. Add `hybrid=true` to let torch do part of the work.
fields: [staged=true]
actor.model_name_or_path: Qwen/Qwen3-4B-Instruct-2507
ds.adam_offload: true  # every weight is trained, so the optimiser's state goes to the host
data.max_len: 4096
rollout.max_new_tokens: 2048
train.num_episodes: 1
