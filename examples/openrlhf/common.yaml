# What the recipes share: GRPO on one GPU. Every name with a dot is a flag of train_ppo_ray.
unscored_reward: 0

algo.advantage.estimator: group_norm
algo.kl.init_coef: 0
actor.adam.lr: 2.0e-6
actor.gradient_checkpointing_enable: true

data.input_key: prompt
data.label_key: label
data.apply_chat_template: true
rollout.batch_size: 16
rollout.n_samples_per_prompt: 8
rollout.micro_batch_size: 4
train.batch_size: 128
train.micro_batch_size: 2
train.num_episodes: 10
eval.steps: 50
ckpt.save_steps: 50

actor.num_gpus_per_node: 1
train.colocate_all: true
vllm.num_engines: 1
vllm.tensor_parallel_size: 1
vllm.gpu_memory_utilization: 0.4
vllm.enable_sleep: true
ds.enable_sleep: true
