# vLLM's tuned fused-MoE configs. The reward is nearness to the tuned one.
family: launch_configs
# The answer is six numbers, so a small model will do.
model_name_or_path: Qwen/Qwen2.5-0.5B-Instruct
warm_up_steps: 30
learning_rate: 5.0e-6
max_completion_length: 80
per_device_train_batch_size: 32
gradient_accumulation_steps: 4
per_device_eval_batch_size: 32
