"""Tasks whose answer is an edit, scored by how like the real one it is. No code runs.

Read in this order. The two folders know nothing of the task, and `repository` uses them too.

1. `task`: the task, and the same reward as plain functions.
2. `edits/`: reading the edits in a reply, and applying them.
3. `similarity/`: the metrics. `budget` bounds their work, and that of the edits.
4. `prompts` and `excerpts`: what a model is shown.
"""

from rewardbox_envs.patch.similarity.blend.readings import changes_code
from rewardbox_envs.patch.task import PatchTask, apply_edits, patch_reward

__all__ = ["PatchTask", "apply_edits", "changes_code", "patch_reward"]
