"""Real commits, edits of known quality to them, and difflib's own scores."""

import difflib
import json
import os
import random
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

Rewrite = Callable[[list[str], list[str]], list[str]]

# Each knows which lines the commit touched, and nothing of what it did to them.
LAZY: dict[str, Rewrite] = {
    "delete the lines": lambda old, new: [],
    "replace them with pass": lambda old, new: ["    pass"],
    "append a space to each": lambda old, new: [f"{line} " for line in old],
    "append a comment to each": lambda old, new: [f"{line}  # fixed" for line in old],
    "insert one comment line": lambda old, new: ["# fixed", *old],
}


class Commit(NamedTuple):
    before: str
    after: str

    def changes(self) -> list[tuple[int, list[str], list[str]]]:
        old, new = self.before.splitlines(), self.after.splitlines()
        opcodes = difflib.SequenceMatcher(None, old, new).get_opcodes()
        return [(i, old[i:j], new[k:m]) for tag, i, j, k, m in opcodes if tag != "equal"]

    def rewritten(self, rewrite: Rewrite, first_only: bool = False) -> str:
        lines = self.before.splitlines()
        for start, old, new in reversed(self.changes()[: 1 if first_only else None]):
            lines[start : start + len(old)] = rewrite(old, new)
        return "\n".join(lines) + "\n"

    def lazy(self, policy: str) -> str:
        return self.rewritten(LAZY[policy], first_only=policy.startswith("insert"))

    def half(self) -> str | None:
        """A random half of the line changes, if there are two."""
        count = sum(max(len(old), len(new)) for _, old, new in self.changes())
        picks = iter(random.Random(0).sample(range(count), count))

        def rewrite(old: list[str], new: list[str]) -> list[str]:
            sides = [new if next(picks) < count // 2 else old for _ in max(old, new, key=len)]
            return [line for at, side in enumerate(sides) for line in side[at : at + 1]]

        return self.rewritten(rewrite) if count > 1 else None

    def reply(self, predicted: str) -> str:
        return "\n".join(_diff(self.before, predicted, 3)) + "\n"


def commits() -> list[Commit] | None:
    """Those that `$REWARDBOX_TEST_DATA` lists, from the clone at `$REWARDBOX_FLA_REPO`."""
    index = Path(os.environ.get("REWARDBOX_TEST_DATA", ""), "kernel_commits.index.jsonl")
    if not (index.is_file() and (clone := os.environ.get("REWARDBOX_FLA_REPO"))):
        return None

    def file(row: dict[str, str], parent: str) -> str:
        place = f"{row['commit']}{parent}:{row['path']}"
        return subprocess.check_output(["git", "-C", clone, "show", place], text=True)

    rows = map(json.loads, index.read_text().splitlines())
    return [Commit(file(row, "^"), file(row, "")) for row in rows]


def on_difflib(metric: str, commit: Commit, predicted: str) -> float:
    """It is handed the edited file, so unlike us it pays nothing to read and apply edits."""
    is_lines = metric == "lines"
    diffs = (_diff(commit.before, text, 0 if is_lines else 3) for text in (predicted, commit.after))
    ours, theirs = ("\n".join(x for x in diff if not is_lines or x[0] != "@") for diff in diffs)
    return difflib.SequenceMatcher(None, ours, theirs, autojunk=is_lines).ratio()


def hostile() -> Iterator[tuple[str, str, str, str]]:
    """A name, a reply, and the file before and after, each as costly as the limits allow."""
    rng = random.Random(0)

    def text(lines: int, width: int, alphabet: str) -> str:
        return "".join("".join(rng.choices(alphabet, k=width)) + "\n" for _ in range(lines))

    def block(search: str, replace: str) -> str:
        return f"<<<<<<< SEARCH\n{search}=======\n{replace}>>>>>>> REPLACE\n"

    for name, shape in {
        "two letters": (100, 5000, "ab"),
        "marks": (19_000, 26, "+-*/(),"),
        "short words": (19_000, 26, "abcdefgh   "),
        "many characters": (100, 5000, "".join(map(chr, range(0x4E00, 0x4E80)))),
        "few distinct lines": (19_000, 7, "ab"),
        "a middling rewrite": (400, 60, "abcdefgh   "),
    }.items():
        before, after, ours = (text(*shape) for _ in range(3))
        yield name, block(before, ours), before, after
    for unit in ("(", "{", "x;", "'", '"\\', "/*", "`${", "if x:", "a,)(", "1.e", "\\", " \t"):
        yield f"{unit!r} as code", block("a\n", f"{unit * (150_000 // len(unit))}b\n"), "a\n", "b\n"
    lines = [f"line {number:>20}\n" for number in range(19_000)]
    before = "".join(lines)
    alternate = ("".join(x if n % 2 else sign + x for n, x in enumerate(lines)) for sign in "ab")
    yield "alternate lines", block(before, next(alternate)), before, next(alternate)
    yield "200 late blocks", "".join(block(x[5:], "x\n") for x in lines[-200:]), before, before[1:]
    hunks = "".join(f"@@ -18000 +18000 @@\n-{x}+x\n" for x in lines[-200:])
    yield "200 misplaced hunks", hunks, before, before[1:]
    misplaced = "".join(block(f"  {x[:-1]} \n", "x\n") for x in lines[-200:])
    yield "200 blocks with the wrong spaces", misplaced, before, before[1:]
    before = "\n\ny\n" + "\n" * 19_000
    hunks = ("@@ -19000 +19000 @@\n \n \n y\n" + " \n" * 280 + "+\n") * 200
    yield "hunks of blank lines", hunks, before, f"z{before}"
    dots = block("." * 40 + "x\n", "." * 40 + "xy\n") * 199
    yield "a file that the reply grows", block("a\n", "." * 500_000 + "x\n") + dots, "a\n", "b\n"
    before = "a" * 500_000 + "b\n"
    yield (
        "one repeated letter",
        block("a" * 50 + "b\n", "a" * 51 + "b\n") * 200,
        before,
        "c" + before,
    )


def _diff(old: str, new: str, context: int) -> list[str]:
    return [*difflib.unified_diff(old.splitlines(), new.splitlines(), n=context, lineterm="")][2:]
