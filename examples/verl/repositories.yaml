# Issues from SWE-Gym Lite, judged by each project's own tests. Preparing them runs each project's build.
defaults: [common, _self_]
hydra:
  searchpath: [pkg://verl.trainer.config]

recipe:
  family: repositories
  # Few early answers pass the tests, so likeness to the real change gives a group its order.
  fields: ['weights={"correctness": 0.8, "similarity": 0.2}']
data: {max_prompt_length: 14336, max_response_length: 2048}
actor_rollout_ref:
  model: {path: Qwen/Qwen2.5-Coder-7B-Instruct}
  actor:
    strategy: fsdp2
    fsdp_config: {offload_policy: true}  # the weights and the optimiser's state stay on the host
