"""Tasks whose answer is a kernel's launch config, scored against a tuned one. No code runs.

Read `task`, then `closeness` and `parsing`. `tuned` makes tasks of vLLM's and SGLang's files.
"""

from rewardbox_envs.launch_config.parsing import parse_answer
from rewardbox_envs.launch_config.task import LaunchConfigTask, config_reward, reward
from rewardbox_envs.launch_config.tuned import load_tuned_configs

__all__ = ["LaunchConfigTask", "config_reward", "load_tuned_configs", "parse_answer", "reward"]
