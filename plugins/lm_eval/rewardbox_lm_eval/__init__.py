"""rewardbox's tasks in lm-evaluation-harness."""

from rewardbox_lm_eval.registration import register_tasks

__all__ = ["register_tasks"]
