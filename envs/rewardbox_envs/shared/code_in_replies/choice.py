"""Which of a reply's blocks of Python is its answer, and which others that one needs."""

import builtins
import keyword
import re
import textwrap
from collections.abc import Sequence
from typing import NamedTuple

from rewardbox_envs.shared.code_in_replies.snippets import Snippet

_BUILTINS = frozenset(dir(builtins))
_SOLVES = re.compile(r"^[ \t]*+(?:def|class|return|\w++ ?= ?lambda)\b", re.M)
_RETURNS = re.compile(r"\b(?:return|yield)\b")
_READS = re.compile(r"\binput\b|\bstdin\b|\bfileinput\b|open\(0|read\(0")
_PRINTS = re.compile(r"\b(?:print|stdout)\b|\.write(?:lines)?\(")
_GOES_ON = re.compile(r"[ \t]|(?:else|elif|except|finally)\b")
_LAST_NAME = re.compile(r"(?<![\w.])[^\W\d]\w*+\Z")
_FUTURE = "from __future__ "


class _Rank(NamedTuple):
    """Blocks compare by these, in order. To fit is to define the entry point, or to read input."""

    is_whole_answer: bool
    fits: bool
    does_work: bool
    is_whole: bool


class Choice:
    """The blocks of one reply, in order, and what the task asks of them."""

    def __init__(self, blocks: Sequence[Snippet], entry_point: str, continues: bool) -> None:
        self._entry_point, self._continues = entry_point, continues
        self._blocks = [self._without_cut_example(block) for block in blocks]
        self._gaps: dict[Snippet, bool] = {}

    def best(self) -> tuple[str, bool]:
        """The code of the last block that is most like a whole answer, and whether it is one."""
        ranks = {block: self._rank(block) for block in self._blocks}
        chosen = max(reversed(self._blocks), key=ranks.__getitem__)
        # An earlier message may hold the answer of which this is a repeat that was cut off.
        is_whole = ranks[chosen].is_whole_answer
        if is_whole and chosen.may_be_cut:
            is_whole = not self._ends_abruptly(chosen)
        return self._joined(chosen, self._suppliers(chosen)), is_whole

    def _rank(self, block: Snippet) -> _Rank:
        is_whole = not self._has_gap(block) and not self._is_excerpt(block)
        if self._entry_point:
            defines = block.defines(self._entry_point)
            is_answer = defines or (self._is_body(block) and bool(_RETURNS.search(block.skeleton)))
            does_work = bool(_SOLVES.search(block.skeleton))
            return _Rank(is_answer and is_whole, defines, does_work, is_whole)
        # A program may come in steps, of which the last only starts it.
        steps = [block, *self._suppliers(block)]
        borrows_from_an_answer = any(step not in self._blocks for step in steps)
        if borrows_from_an_answer:
            steps = [block]
        bones = "".join(step.skeleton for step in steps)
        does_work = bool(_SOLVES.search(bones) or _PRINTS.search(bones))
        reads_input = bool(_READS.search(bones))
        return _Rank(_is_program(steps) and is_whole, reads_input, does_work, is_whole)

    def _is_body(self, block: Snippet) -> bool:
        is_indented = block.code.lstrip("\n").startswith((" ", "\t"))
        return is_indented or (self._continues and not block.defines(self._entry_point))

    def _is_answer(self, block: Snippet) -> bool:
        return block.defines(self._entry_point) if self._entry_point else _is_program([block])

    def _has_gap(self, block: Snippet) -> bool:
        """Whether it is a stub, leaves lines out, or was cut off."""
        if block not in self._gaps:
            is_cut = block.is_unfinished or (block.may_be_cut and self._stops_short(block))
            self._gaps[block] = is_cut or block.has_gap(self._entry_point)
        return self._gaps[block]

    def _stops_short(self, block: Snippet) -> bool:
        """Whether a block that ends the reply is valid so far, but not all that was meant."""
        earlier = [other for other in self._blocks if other is not block and self._is_answer(other)]
        if not earlier:
            return False
        if _ends_in_half_a_name(block):
            return True
        if any(other.lines.startswith(block.lines[:-1]) for other in earlier):
            return True
        gives_a_value = any(_RETURNS.search(other.skeleton) for other in earlier)
        return gives_a_value and self._ends_abruptly(block)

    def _ends_abruptly(self, block: Snippet) -> bool:
        """Whether it ends in half a name, or in a line of a function that returns nothing."""
        last_line = block.skeleton.rstrip().rpartition("\n")[2]
        in_function = bool(self._entry_point) and last_line.startswith((" ", "\t"))
        return _ends_in_half_a_name(block) or (in_function and not _RETURNS.search(last_line))

    def _is_excerpt(self, block: Snippet) -> bool:
        """Whether it is some lines of another block, which do not stand without the others."""
        as_method = textwrap.indent(block.lines, "    ") if len(self._blocks) > 1 else ""
        for other in self._blocks:
            if other is block or self._has_gap(other):
                continue
            if self._is_answer(other) and self._needs_working_of(block, other):
                return True
            if len(other.lines) <= len(block.lines):
                continue
            is_method = block.lines.startswith("def ") and "(self" in block.lines
            if is_method and as_method in other.lines:
                return True
            _, found, rest = f"\n{other.lines}".partition(f"\n{block.lines}")
            if found and (_GOES_ON.match(rest) or block.lacks & other.binds):
                return True
        return False

    def _needs_working_of(self, block: Snippet, answer: Snippet) -> bool:
        """Whether it reads a variable that only the running of another answer would set."""
        if self._is_body(block):
            return False
        names = (block.lacks & answer.variables) - _BUILTINS
        for other in self._blocks:
            if self._entry_point or not self._is_answer(other):
                names -= other.binds
        return bool(names)

    def _without_cut_example(self, block: Snippet) -> Snippet:
        """An answer without the statement after it in which the reply was cut off."""
        if not block.may_be_cut or self._is_body(block):
            return block
        if not (block.is_unfinished or _ends_in_half_a_name(block, alone=True)):
            return block
        *whole, last = block.statements
        rest = Snippet("".join(statement.code for statement in whole))
        return rest if self._is_answer(rest) and not last.binds & rest.lacks else block

    def _suppliers(self, block: Snippet) -> list[Snippet]:
        """What binds the names that a block lacks, and in turn the names that those lack."""
        if len(self._blocks) == 1 or self._is_body(block):
            return []
        offers = self._offers(block)
        bound, wanted = set(block.binds), sorted(block.lacks)
        taken: dict[Snippet, None] = {}
        while wanted:
            name = wanted.pop()
            # What `import *` binds cannot be seen, so it is the last resort for any name.
            supplier = offers.get(name) or (None if name in _BUILTINS else offers.get("*"))
            if supplier and name not in bound and supplier not in taken:
                taken[supplier] = None
                bound |= supplier.binds
                wanted += sorted(supplier.lacks)
        return list(taken)

    def _offers(self, block: Snippet) -> dict[str, Snippet]:
        """For each name, the other block that binds it: a whole one, and the latest before it."""
        place = self._blocks.index(block)
        others = [*self._blocks[place + 1 :], *self._blocks[:place]]
        offers: dict[str, Snippet] = {}
        for other in sorted(others, key=lambda other: not self._has_gap(other)):
            if self._is_body(other) and not self._continues:
                continue
            # Only one answer is ever run, so another one gives single statements.
            for part in other.statements if self._is_answer(other) else [other]:
                names = part.binds if part.is_declaration else part.binds - _BUILTINS
                offers |= dict.fromkeys(names - {self._entry_point}, part)
                if "import *" in part.skeleton:
                    offers["*"] = part
        return offers

    def _joined(self, chosen: Snippet, suppliers: list[Snippet]) -> str:
        if not suppliers:
            return chosen.code
        order = [part for block in self._blocks for part in (block, *block.statements)]
        needed = set(suppliers)
        later = set(order[order.index(chosen) :])
        before: list[Snippet] = []
        after: list[Snippet] = []
        for part in filter(needed.__contains__, order):
            builds_on_it = part in later and not part.is_declaration and part.lacks & chosen.binds
            (after if builds_on_it else before).append(part)
        statements = [each.code for part in (*before, chosen, *after) for each in part.statements]
        # Python takes these only at the top of a module.
        return "".join(sorted(statements, key=lambda code: not code.startswith(_FUTURE)))


def _is_program(steps: Sequence[Snippet]) -> bool:
    """Whether together they read, print, and call something when they are run."""
    bones = "".join(step.skeleton for step in steps)
    if not (_READS.search(bones) and _PRINTS.search(bones)):
        return False
    return any("(" in each.skeleton and not each.is_declaration for each in steps[0].statements)


def _ends_in_half_a_name(block: Snippet, *, alone: bool = False) -> bool:
    last_line = block.skeleton.rstrip().rpartition("\n")[2][-200:]
    name = _LAST_NAME.match(last_line.lstrip()) if alone else _LAST_NAME.search(last_line)
    if not name or name[0] in _BUILTINS or keyword.iskeyword(name[0]):
        return False
    return name[0] in block.lacks
