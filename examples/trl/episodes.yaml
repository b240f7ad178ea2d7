# MBPP with three attempts: the model submits through a tool, and reads the feedback.
family: code
episode_steps: 3
max_tool_calling_iterations: 3
# Its template has tools, and it calls them without being taught.
model_name_or_path: Qwen/Qwen2.5-1.5B-Instruct
max_completion_length: 1536
