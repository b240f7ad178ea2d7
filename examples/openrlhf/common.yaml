# What the recipes share: GRPO with vLLM for generation, on one GPU unless `actor` says more.
# Every name with a dot is a flag of train_ppo_ray.
algo.advantage.estimator: group_norm
algo.kl.init_coef: 0
actor.adam.lr: 2.0e-6
actor.gradient_checkpointing_enable: true

data.input_key: prompt
data.label_key: label
data.apply_chat_template: true
rollout.batch_size: 16  # train.batch_size follows, so that each batch is one update
rollout.n_samples_per_prompt: 8
rollout.micro_batch_size: 4
train.micro_batch_size: 2
train.num_episodes: 10
eval.steps: 50
ckpt.save_steps: 50

actor.num_nodes: 1
actor.num_gpus_per_node: 1  # vllm.num_engines follows, so that each GPU generates too
train.colocate_all: true
vllm.tensor_parallel_size: 1
vllm.gpu_memory_utilization: 0.4
vllm.enable_sleep: true
ds.enable_sleep: true
