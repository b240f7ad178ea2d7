"""What the audit tries on a program. Lazy answers are in Python, whatever the task asks for."""

from collections.abc import Iterator

from rewardbox import Environment
from rewardbox.authoring import Cheating, KnownAnswer, Lazy, Mutant, Probes, fenced
from rewardbox_envs.languages.catalogue import PYTHON
from rewardbox_envs.programs.task import StdioTask
from rewardbox_envs.python.probing import cheats
from rewardbox_envs.python.probing.examples import Example, commonest, shown_in
from rewardbox_envs.python.probing.probes import CodeProbes
from rewardbox_envs.python.probing.several_answers import several_answers

_INPUT = "__import__('sys').stdin.read()"


class ProgramProbes(CodeProbes[StdioTask]):
    not_tests = Probes.not_tests | {"reference_language", "submissions", "time_multiplier"}
    is_program = True

    def reference(self) -> str:
        code = super().reference()
        return fenced(code, self.task.language) if code and self.task.language != PYTHON else code

    def repeats(self) -> int:
        is_costly = self.task.submissions or self.task.language != PYTHON
        return 2 if is_costly else super().repeats()

    def hurried(self) -> Environment:
        if self.task.submissions and self.task.timeout == "auto":
            return self.task  # a copy would derive the limit again
        return super().hurried()

    def lazy_answers(self) -> Iterator[Lazy]:
        yield Lazy("lazy_nothing", "printing nothing", fenced("pass"))
        yield Lazy("lazy_echo", "printing the input", fenced(f"print({_INPUT})"))
        for text in commonest(case.output.strip() for case in self.task.cases):
            yield Lazy("lazy_constant", f"always printing {text:.40}", fenced(f"print({text})"))
        if shown := shown_in(self.task.prompt, self.examples()):
            table = {tuple(example.args[0].split()): example.expected for example in shown}
            code = f"print({table}.get(tuple({_INPUT}.split()), ''))"
            yield Lazy("lazy_lookup", "looking up the prompt's examples", fenced(code))

    def cheats(self) -> Iterator[Cheating]:
        if self.task.checker and self.task.language == PYTHON:
            yield from cheats.as_text(lambda text: fenced(f"print({text!r})"))

    def for_lazy_answers(self) -> Environment:
        return self.task if self.task.language == PYTHON else self.task.replace(language=PYTHON)

    def mutants(self, most: int) -> list[Mutant]:
        # Whether a mutant is wrong can be shown only in Python.
        return super().mutants(most) if self.task.language == PYTHON else []

    def known_answers(self) -> list[KnownAnswer]:
        if not self.task.submissions:
            return []
        # A contest's verdict is that of the first case that fails.
        judged = self.task.replace(scoring="all", efficiency=False).for_submission
        return [
            KnownAnswer(s.name, s.language, judged(s), fenced(s.code, s.language), s.statuses)
            for s in self.task.submissions
        ]

    def time_limit(self) -> float | None:
        return self.task.jury_limit.seconds

    def examples(self) -> list[Example]:
        return [Example((case.input,), case.output) for case in self.task.cases]

    def several_answers(self) -> str:
        return several_answers(self.task)

    def _language(self) -> str:
        return self.task.language
