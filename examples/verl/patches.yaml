# Commits to the Triton kernels of 14 projects. The reward is likeness to the real change.
defaults: [common, _self_]
hydra:
  searchpath: [pkg://verl.trainer.config]

recipe: {family: patches}
data: {max_prompt_length: 6144, max_response_length: 1024}
actor_rollout_ref:
  model: {path: Qwen/Qwen2.5-Coder-7B-Instruct}
  actor:
    strategy: fsdp2
    fsdp_config: {offload_policy: true}  # the weights and the optimiser's state stay on the host
