# The tool of episodes.yaml.
tools:
  - class_name: rewardbox_verl.tool.SubmitTool
    config: {type: native, max_steps: 3}
