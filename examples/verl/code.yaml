# A different MBPP task on each row. The reward is the share of its tests that pass.
defaults: [common, _self_]
hydra:
  searchpath: [pkg://verl.trainer.config]

recipe: {family: code}
data: {max_prompt_length: 1024, max_response_length: 512}
actor_rollout_ref:
  model: {path: Qwen/Qwen2.5-Coder-1.5B-Instruct}
