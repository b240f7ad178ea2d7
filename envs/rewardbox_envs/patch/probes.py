"""What the audit tries on a patch."""

import difflib
from collections.abc import Callable, Iterator

from rewardbox.authoring import Lazy, Probes
from rewardbox_envs.patch.task import PatchTask

# Each knows which lines the real change touched, and nothing of what it did to them.
_EDITS: dict[str, Callable[[list[str]], list[str]]] = {
    "deleting the lines that should change": lambda lines: [],
    "replacing the lines that should change with `pass`": lambda lines: ["    pass"],
    "a space after each line that should change": lambda lines: [f"{x} " for x in lines],
    "a comment after each line that should change": lambda lines: [f"{x}  # fixed" for x in lines],
}


class PatchProbes(Probes[PatchTask]):
    def reference(self) -> str:
        return self.task.reference or self.task.true_diff()

    def lazy_answers(self) -> Iterator[Lazy]:
        before, after = map(self._lines_by_path, (self.task.before_code, self.task.after_code))
        changes = {
            path: difflib.SequenceMatcher(None, before.get(path, []), lines).get_opcodes()
            for path, lines in after.items()
        }
        if {tag for opcodes in changes.values() for tag, *_ in opcodes} <= {"equal", "delete"}:
            return  # to know the lines is to know the change
        for what, rewrite in _EDITS.items():
            diff: list[str] = []
            for path, opcodes in changes.items():
                old, new = before.get(path, []), []
                for tag, start, end, _, _ in opcodes:
                    new += old[start:end] if tag == "equal" else rewrite(old[start:end])
                diff += difflib.unified_diff(old, new, f"a/{path}", f"b/{path}", lineterm="")
            if diff:
                yield Lazy("lazy_edit", what, "\n".join(diff) + "\n")

    def _lines_by_path(self, code: str | dict[str, str]) -> dict[str, list[str]]:
        files = {self.task.path: code} if isinstance(code, str) else code
        return {path: text.splitlines() for path, text in files.items()}
