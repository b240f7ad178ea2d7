"""The file for `--train.agent_func_path`. `rewardbox openrlhf path --agent` prints where it is.

Each label holds its task, or names a built-in one, or one of `$REWARDBOX_TASKS`.
"""

import os

from rewardbox_openrlhf.episodes import EpisodeExecutor


class AgentExecutor(EpisodeExecutor):
    def __init__(self) -> None:
        super().__init__(os.environ.get("REWARDBOX_TASKS") or None)
