# Triton kernels for Dr. Kernel's tasks, checked on the CPU, which estimates their speed. To time them on a GPU of their own:
#   CUDA_VISIBLE_DEVICES=0 python examples/trl/train.py examples/trl/kernels.yaml --reward_gpus 1
family: kernels
# `staged` pays a wrong answer 0.1 if it compiles, and 0.2 if it also runs, so that early groups differ.
# One that could have been written for any task gets 0. Add `hybrid=true` to let torch do part of the work.
fields: [staged=true]
# A model must write some Triton that compiles, or no group has anything to learn from.
model_name_or_path: Qwen/Qwen3-4B-Instruct-2507
use_peft: true
lora_target_modules: [all-linear]
dtype: bfloat16
learning_rate: 2.0e-5
max_completion_length: 2048
per_device_train_batch_size: 4
per_device_eval_batch_size: 4
