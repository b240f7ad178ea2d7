# MBPP with three attempts: the model submits through a tool, and reads the feedback.
defaults: [common, _self_]
hydra:
  searchpath: [pkg://verl.trainer.config]

recipe: {family: code, folder: runs/verl-episodes}
data: {max_prompt_length: 1024, max_response_length: 1536}
actor_rollout_ref:
  model: {path: Qwen/Qwen2.5-1.5B-Instruct}
  rollout:
    agent: {default_agent_loop: tool_agent}
    multi_turn:
      enable: true
      tool_config_path: ${recipe.home}/tools.yaml
      max_assistant_turns: 4
      max_tool_response_length: 2000
