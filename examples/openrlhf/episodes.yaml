# MBPP with three attempts: the model reads the feedback on each, and tries again.
family: code
episodes: true
actor.model_name_or_path: Qwen/Qwen2.5-Coder-1.5B-Instruct
data.max_len: 3072
rollout.max_new_tokens: 512
