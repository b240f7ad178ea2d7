# What the recipes share. A recipe or a flag can set any field of TRL's GRPOConfig and ModelConfig.
dtype: float32  # bfloat16 weights would round away updates this small
bf16: true
gradient_checkpointing: true
learning_rate: 2.0e-6
lr_scheduler_type: constant
max_steps: 300

num_generations: 8
per_device_train_batch_size: 8
gradient_accumulation_steps: 8

eval_on_start: true
eval_strategy: steps
eval_steps: 100
num_generations_eval: 1
per_device_eval_batch_size: 8

logging_steps: 1
save_steps: 100
save_total_limit: 1
report_to: none
seed: 0
