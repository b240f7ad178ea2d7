# Issues from SWE-Gym Lite, judged by each project's own tests. Preparing them runs each project's build.
family: repositories
# Few early answers pass the tests, so likeness to the real change gives a group its order.
fields: ['weights={"correctness": 0.8, "similarity": 0.2}']
# A SEARCH block must quote the file exactly, which takes a larger model. LoRA fits it on one GPU.
model_name_or_path: Qwen/Qwen2.5-Coder-7B-Instruct
use_peft: true
lora_target_modules: [all-linear]
dtype: bfloat16
learning_rate: 2.0e-5
max_completion_length: 2048
per_device_train_batch_size: 1  # the prompts hold source files
gradient_accumulation_steps: 32
per_device_eval_batch_size: 1
