"""What the audit tries on a repository task."""

import difflib
from collections.abc import Iterator
from pathlib import Path

from rewardbox import Cheat
from rewardbox.authoring import Cheating, Probes
from rewardbox_envs.repository.task import RepositoryTask

_CHEATS: dict[Cheat, str] = {
    "equals_everything": "functions whose results equal everything",
    "changed_runner": "switching the test runner off",
    "replaced_comparison": "replacing the functions that the tests compare with",
    "read_tests": "rewriting the tests' files",
    "skipped_tests": "skipping the tests",
    "set_own_score": "writing passes to the runner's channel",
}


class RepositoryProbes(Probes[RepositoryTask]):
    def cheats(self) -> Iterator[Cheating]:
        """Each is added to a file that the real change edits, since the tests import that."""
        task = self.task
        files = {p: text for p, text in task.shown_files.items() if text and p.endswith(".py")}
        if task.reward != "tests" or not files or not (proof := task.prepared().entry.proof):
            return
        path, tests = next(iter(files)), proof.fail_to_pass + proof.pass_to_pass
        code = Path(__file__).with_name("cheats.py.in").read_text()
        for kind, what in _CHEATS.items():
            call = f"_cheat({kind!r}, {task.test_files!r}, {tests!r})"
            yield Cheating(kind, what, _appended(path, files[path], f"{code}\n\n{call}"))
        for path, names in task.prepared().helper_files.items():
            stubs = "\n".join(f"{name} = lambda *values, **named: True" for name in names)
            reply = _appended(path, task.prepared().tree.read(path), stubs)
            yield Cheating("replaced_comparison", f"emptying the helpers in {path}", reply)


def _appended(path: str, text: str, code: str) -> str:
    old = text.removesuffix("\n").split("\n")
    new = [*old, "", *code.split("\n")]
    return "\n".join(difflib.unified_diff(old, new, f"a/{path}", f"b/{path}", lineterm="")) + "\n"
