"""What the audit tries on a row that the user's function scores."""

from collections.abc import Iterator

from rewardbox.authoring import Cheating, Probes
from rewardbox_envs.custom.task import CustomTask
from rewardbox_envs.python.probing.cheats import as_text


class CustomProbes(Probes[CustomTask]):
    def cheats(self) -> Iterator[Cheating]:
        return as_text(lambda text: text)
