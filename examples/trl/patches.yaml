# Commits to the Triton kernels of 14 projects. The reward is likeness to the real change.
family: patches
# A SEARCH block must quote the file exactly, which takes a larger model. LoRA fits it on one GPU.
model_name_or_path: Qwen/Qwen2.5-Coder-7B-Instruct
use_peft: true
lora_target_modules: [all-linear]
dtype: bfloat16
learning_rate: 2.0e-5
max_completion_length: 1024
per_device_train_batch_size: 2
gradient_accumulation_steps: 16
per_device_eval_batch_size: 2
