# MBPP's code tasks and GSM8K's maths problems in one dataset, under one reward.
family: mix
model_name_or_path: Qwen/Qwen2.5-1.5B-Instruct
max_completion_length: 512
