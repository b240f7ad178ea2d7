# The same task, sized to learn on a CPU.
family: launch_configs
model_name_or_path: HuggingFaceTB/SmolLM2-135M-Instruct
use_cpu: true
bf16: false
gradient_checkpointing: false
warm_up_steps: 16
learning_rate: 3.0e-5
max_steps: 60
gradient_accumulation_steps: 1
max_completion_length: 80
held_out_tasks: 96
eval_steps: 20
per_device_eval_batch_size: 16
save_strategy: "no"
