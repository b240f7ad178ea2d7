"""The probes that tasks for a Python function and for a program have in common."""

import inspect
from typing import Any, ClassVar, TypeVar

from rewardbox.authoring import Mutant, fenced
from rewardbox_envs.python.data_cases import DataTask
from rewardbox_envs.python.probing import counterexample
from rewardbox_envs.python.probing.examples import Example, spelt, value_of
from rewardbox_envs.python.task import CodeTask
from rewardbox_envs.python.verifier.task import VerifierTask
from rewardbox_envs.shared.mutants import MutantProbes, is_python

Task = TypeVar("Task", bound=CodeTask)

_SEARCH = inspect.getsource(counterexample)
_LONGEST_INPUT, _MOST_INPUTS = 2000, 200
_WORDS_OF_A_PROBLEM = 5


class CodeProbes(MutantProbes[Task]):
    is_program: ClassVar[bool] = False

    def examples(self) -> list[Example]:
        """The cases that can be read without running anything."""
        return []

    def ignores_order(self) -> bool:
        return isinstance(self.task, DataTask) and bool(self.task.unordered)

    def problem(self) -> str:
        """The prompt ends with a signature, in which two copies of a problem may differ."""
        if len(self.task.task.split()) < _WORDS_OF_A_PROBLEM:
            return self.task.prompt
        return f"{self.task.task}{self.task.starter}\n{self._language()}"

    def counterexamples(self, survivors: list[Mutant]) -> list[str]:
        task = self.task
        inputs = [text for example in self.examples() if _is_literal(text := spelt(example.args))]
        # Under a checker, a mutant may differ from the reference and still be right.
        if not inputs or (isinstance(task, DataTask) and task.checker):
            return []
        preamble = self._continued() or (f"{task.starter}\n" if is_python(task.starter) else "")
        job: dict[str, Any] = {
            "name": "" if self.is_program else task.tested_name,
            "reference": preamble + self._code,
            "mutants": [preamble + mutant.answer for mutant in survivors],
            "inputs": inputs[:_MOST_INPUTS],
            "ordered": not self.ignores_order(),
        }
        search = VerifierTask(verifier=_SEARCH, cases=(job,), libraries=task.libraries, timeout=10)
        # The verifier never calls this answer, but its text decides whether NumPy is loaded.
        result = self.scorer.run(search, fenced(job["reference"]))
        return [case.error or "" for case in result.cases]

    def _language(self) -> str:
        return "python"

    def _continued(self) -> str:
        stands_alone = is_python(self._code) and not self._code[:1].isspace()
        return "" if stands_alone else self.task.starter


def _is_literal(text: str) -> bool:
    return len(text) <= _LONGEST_INPUT and isinstance(value_of(text), tuple)
