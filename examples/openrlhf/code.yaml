# A different MBPP task on each row. The reward is the share of its tests that pass.
family: code
actor.model_name_or_path: Qwen/Qwen2.5-Coder-1.5B-Instruct
data.max_len: 1536
rollout.max_new_tokens: 512
