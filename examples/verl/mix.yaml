# MBPP's code tasks and GSM8K's maths problems in one dataset, under one reward.
defaults: [common, _self_]
hydra:
  searchpath: [pkg://verl.trainer.config]

recipe: {family: mix}
data: {max_prompt_length: 1024, max_response_length: 512}
actor_rollout_ref:
  model: {path: Qwen/Qwen2.5-1.5B-Instruct}
trainer: {total_epochs: 1}
