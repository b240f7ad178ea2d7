"""What the audit tries on a function in another language than Python."""

import tomllib
from collections.abc import Iterator
from pathlib import Path
from string import Template

from rewardbox.authoring import Cheating, Probes, fenced
from rewardbox_envs.function_tests.task import LanguageTestsTask


class FunctionTestProbes(Probes[LanguageTestsTask]):
    def reference(self) -> str:
        return fenced(self.task.reference, self.task.language) if self.task.reference else ""

    def repeats(self) -> int:
        return 2  # each run starts a compiler or a runtime

    def cheats(self) -> Iterator[Cheating]:
        joiner, language = self.task.joiner, self.task.language
        if not joiner.can_continue:  # there is no signature to write them with
            return
        name, head = joiner.entry_point, joiner.head.strip()
        parameters = head[head.find("(") : head.rfind(")") + 1]
        for cheat in tomllib.loads(Path(__file__).with_name("cheats.toml").read_text())[language]:
            code = Template(cheat["code"]).substitute(name=name, head=head, parameters=parameters)
            yield Cheating(cheat["kind"], cheat["what"], fenced(code, language))
