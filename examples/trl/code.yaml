# A different MBPP task on each row. The reward is the share of its tests that pass.
family: code
# It solves some of these tasks and not others, so the rewards in a group differ.
model_name_or_path: Qwen/Qwen2.5-Coder-1.5B-Instruct
max_completion_length: 512
