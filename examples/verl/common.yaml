# What the recipes share: GRPO with vLLM for generation, on one GPU unless `trainer` says more.
defaults: [ppo_trainer, _self_]

recipe:  # for train.py
  family: ???
  source: null  # your own data for that family
  smoke: false  # a few tasks, with nothing to download
  fields: []  # FIELD=VALUE, for every task
  reward_gpus: []  # to time kernels on
  home: .  # the recipe's own folder
  folder: runs/verl-${recipe.family}  # a smoke run adds -smoke

hydra:
  run: {dir: "${recipe.folder}/hydra"}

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

transfer_queue:
  backend:
    SimpleStorage:
      num_data_storage_units: ${trainer.nnodes}  # each reserves one of Ray's CPUs

trainer:
  nnodes: 1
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
