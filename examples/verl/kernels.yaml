# Triton kernels for Dr. Kernel's tasks, checked on the CPU, which estimates their speed. To time them on a GPU of their own:
#   CUDA_VISIBLE_DEVICES=0 python examples/verl/train.py examples/verl/kernels.yaml 'recipe.reward_gpus=[1]'
defaults: [common, _self_]
hydra:
  searchpath: [pkg://verl.trainer.config]

# `staged` pays a wrong answer 0.1 if it compiles, and 0.2 if it also runs, so that early groups differ.
# One that could have been written for any task gets 0. Add `hybrid=true` to let torch do part of the work.
recipe: {family: kernels, fields: ["staged=true"]}
data: {max_prompt_length: 2048, max_response_length: 2048}
actor_rollout_ref:
  model: {path: Qwen/Qwen3-4B-Instruct-2507}
  actor:
    strategy: fsdp2
    fsdp_config: {offload_policy: true}  # the weights and the optimiser's state stay on the host
trainer: {total_epochs: 1}
