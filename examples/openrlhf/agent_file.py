"""For `--train.agent_func_path`. train.py copies it into a run's folder, beside its options."""

import json
from pathlib import Path

from rewardbox_openrlhf.episodes import EpisodeExecutor

OPTIONS = json.loads(Path(__file__).with_suffix(".json").read_text())


class AgentExecutor(EpisodeExecutor):
    def __init__(self) -> None:
        super().__init__(**OPTIONS)
