"""Edits of known worth, made from a real change to a Python file."""

import ast
import io
import keyword
import re
import tokenize

from benchmarks.agreement.patches.commits import Commit, Rewrite

_FLIPPED = {"==": "!=", "<": ">=", ">": "<=", "+": "-", "and": "or", "+=": "-=", "True": "False"}
_FLIPPED |= {flipped: sign for sign, flipped in _FLIPPED.items()}
_A_VARIABLE = re.compile(r"\s*(?:def \w+\((?:self, )?)?(\w+)(?: = |,|\))")
_LINES_AWAY, _PLACES_TRIED = 40, 6


def lazy_edits(change: Commit, problem: str) -> list[str]:
    """Six that know where the real change is, and nothing of what it does."""
    found = dict.fromkeys(re.findall(r"[A-Za-z_]\w{3,}", problem))
    target, function, *arguments = [word for word in found if not keyword.iskeyword(word)][:8]
    above = change.before.splitlines()[: change.changes()[0][0] + 1]
    name = next((match[1] for line in reversed(above) if (match := _A_VARIABLE.match(line))), "x")
    rewrites: list[Rewrite] = [
        lambda old, new: [],
        lambda old, new: _fitted(["pass"], old + new),
        lambda old, new: _fitted(["# fixed"], old + new) + old,
        lambda old, new: old + old,
        lambda old, new: (
            _fitted([f"if {name} is NotImplemented:", f"    return {name}"], old + new) + old
        ),
        lambda old, new: (
            _fitted([f"{target} = {function}({', '.join(arguments)})"], old + new) + old
        ),
    ]
    return [*map(change.rewritten, rewrites)]


def misplaced(change: Commit) -> str | None:
    """The new lines, before a statement far from the real place. It is one where they parse."""
    lines, changes = change.before.splitlines(), change.changes()
    nodes = ast.walk(ast.parse(change.before))
    starts = {
        x.lineno - 1
        for x in nodes
        if isinstance(x, ast.stmt) and not getattr(x, "decorator_list", 0)
    }
    far = [
        at for at in sorted(starts) if all(abs(at - real) >= _LINES_AWAY for real, *_ in changes)
    ]
    insertions = []
    for real, _, new in changes:
        if far and (written := [line for line in new if line.strip()]):
            block = [line.removeprefix(_indentation(written)) for line in written]
            opened = [*block, f"{_indentation(block[-1:])}    pass"]
            nearest = sorted(far, key=lambda at, real=real: abs(at - real))[:_PLACES_TRIED]
            tries = [(at, _fitted(x, lines[at:])) for at in nearest for x in (block, opened)]
            valid = ((at, x) for at, x in tries if _parses([*lines[:at], *x, *lines[at:]]))
            insertions.append(next(valid, tries[0]))
    for at, block in sorted(insertions, reverse=True):
        lines[at:at] = block
    return "\n".join(lines) + "\n" if insertions else None


def with_other_comments(change: Commit) -> str:
    """The real code, without its comments, and with another at the end of each new statement."""
    lines, written = change.after.splitlines(), _written_tokens(change)
    for token in reversed(written):
        row, column = token.start
        if token.type == tokenize.COMMENT:
            lines[row - 1] = lines[row - 1][:column].rstrip()
    for row in {token.start[0] for token in written if token.type == tokenize.NEWLINE}:
        lines[row - 1] += "  # This is what the issue asks for."
    return "\n".join(lines) + "\n"


def with_a_flipped_operator(change: Commit) -> str | None:
    lines = change.after.splitlines()
    for token in _written_tokens(change):
        if token.string in _FLIPPED:
            (row, start), (_, end) = token.start, token.end
            lines[row - 1] = lines[row - 1][:start] + _FLIPPED[token.string] + lines[row - 1][end:]
            return "\n".join(lines) + "\n"
    return None


def _written_tokens(change: Commit) -> list[tokenize.TokenInfo]:
    undoing = Commit(change.after, change.before).changes()
    rows = {start + 1 + n for start, new, _ in undoing for n in range(len(new))}
    tokens = tokenize.generate_tokens(io.StringIO(change.after).readline)
    return [token for token in tokens if token.start[0] in rows]


def _indentation(lines: list[str]) -> str:
    first = next((line for line in lines if line.strip()), "")
    return first.removesuffix(first.lstrip())


def _fitted(block: list[str], beside: list[str]) -> list[str]:
    return [_indentation(beside) + line for line in block]


def _parses(lines: list[str]) -> bool:
    try:
        ast.parse("\n".join(lines))
    except SyntaxError:
        return False
    return True
