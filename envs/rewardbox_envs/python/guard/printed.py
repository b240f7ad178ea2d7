"""The output of a script of the task's, in which its verdict is looked for."""

import io

from rewardbox_envs.python.guard.watch import GUARD


class Printed(io.StringIO):
    """It drops what the answer prints."""

    def write(self, text: str) -> int:
        return len(text) if GUARD.is_answer_acting() else super().write(text)
