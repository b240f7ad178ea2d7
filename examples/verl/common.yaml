# What the recipes share: GRPO on one GPU, with vLLM for generation.
defaults: [ppo_trainer, _self_]

recipe:  # for train.py
  family: ???
  source: null  # your own data for that family
  smoke: false  # a few tasks, with nothing to download
  fields: []  # FIELD=VALUE, for every task
  home: .  # the recipe's own folder
  folder: runs/verl-${recipe.family}

data:
  train_files: ${recipe.folder}/data/train.parquet
  val_files: ${recipe.folder}/data/held_out.parquet
  train_batch_size: 16
  filter_overlong_prompts: true

algorithm:
  adv_estimator: grpo

actor_rollout_ref:
  model:
    enable_gradient_checkpointing: true
  actor:
    optim: {lr: 2.0e-6}
    ppo_mini_batch_size: 16
    use_dynamic_bsz: true
  rollout:
    name: vllm
    n: 8
    tensor_model_parallel_size: 1
    gpu_memory_utilization: 0.4

reward:
  custom_reward_function:
    path: pkg://rewardbox_verl
    name: compute_score
    reward_kwargs:
      log_dir: ${recipe.folder}/log

trainer:
  n_gpus_per_node: 1
  logger: [console]
  project_name: rewardbox
  experiment_name: ${recipe.family}
  default_local_dir: ${recipe.folder}/checkpoints
  total_epochs: 10
  val_before_train: true
  test_freq: 50  # and after the last step
  save_freq: 50
  max_actor_ckpt_to_keep: 1
