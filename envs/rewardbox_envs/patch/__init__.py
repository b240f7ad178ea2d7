"""Tasks whose answer is an edit, scored by how like the real one it is. No code runs."""

from rewardbox_envs.patch.task import PatchTask, apply_edits, patch_reward

__all__ = ["PatchTask", "apply_edits", "patch_reward"]
