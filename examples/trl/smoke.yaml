# What --smoke changes.
model_name_or_path: HuggingFaceTB/SmolLM2-135M-Instruct
use_cpu: true
bf16: false
dtype: float32
gradient_checkpointing: false
max_steps: 1
num_generations: 2
per_device_train_batch_size: 2
gradient_accumulation_steps: 1
per_device_eval_batch_size: 1
max_completion_length: 12
held_out_tasks: 2
save_strategy: "no"
