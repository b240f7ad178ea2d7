# Triton kernels with three attempts: the model submits through a tool, and reads what the compiler
# and the checks say, with the kernel and the line.
family: kernels
# `staged` pays a wrong answer 0.1 if it compiles, and 0.2 if it also runs, so that early groups differ.
# One that could have been written for any task gets 0. Add `hybrid=true` to let torch do part of the work.
fields: [staged=true]
episode_steps: 3
max_tool_calling_iterations: 3
model_name_or_path: Qwen/Qwen3-4B-Instruct-2507
use_peft: true
lora_target_modules: [all-linear]
dtype: bfloat16
learning_rate: 2.0e-5
max_completion_length: 6144
per_device_train_batch_size: 2
per_device_eval_batch_size: 2
gradient_accumulation_steps: 16
