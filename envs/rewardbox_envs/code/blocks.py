"""Finding the code in a reply.

The choice rests on the text alone: trying blocks until one passed would pay for guessing. The text
is hostile, so it is read line by line, and never parsed as Python in the caller's process.
"""

import itertools
import keyword
import re
import textwrap
from collections import Counter
from collections.abc import Container, Iterator
from typing import NamedTuple

_FENCE = re.compile(r"([ \t]*+(?:(?:[-*]|\d{1,3}\.) )?)(`{3,}+|~{3,}+)[ \t]*+([\w+#.-]*+)[^`]*+")
_FENCE_AFTER_PROSE = re.compile(r"()(```)(py(?:thon)?3?)[ \t]*+$", re.I)
_ONE_LINE_BLOCK = re.compile(r"[ \t]*+```(?:py(?:thon)?3? )?([^`]++)```[ \t]*+", re.I)
_PYTHON = re.compile(r"(?:py|python|pypy|ipython|code)[\d.]*|.*\.py|", re.I)
_QUOTES = re.compile(r"""'''|\"\"\"|"(?:\\.|[^"\\])*+"?|'(?:\\.|[^'\\])*+'?|#.*""")
_STATEMENT = re.compile(
    r"^[ \t]*+(?:(?:async )?def \w++ ?[(\[]|class \w++ ?[(:\[]|import [\w.]++(?:$|[,;]| as | ++#)"
    r"|from [\w.]++ import |return\b|yield\b|@\w|(?:for|while|if|with|try)\b[^\n]*:"
    r"|[\w.]++\(|[\[(*\w][\w.,:*()\[\] ]{0,80}+[-+/|&]?=[^=])",
    re.M,
)
_DEFINITION = re.compile(r"^(?:(?:async )?def|class) (\w+)|^([A-Z][A-Z_\d]*+) ?=[^=]", re.M)
_PREAMBLE = re.compile(r"import \w|from [\w.]++ import |[A-Z][A-Z_\d]*+ ?= ?[-\d]|#|$")
_BARE_CALL = re.compile(r"\s*+(?:if __name__ == .__main__.:\s++)?(\w++)\(\)\s*+")
_MARKDOWN = re.compile(r"\*\*\w|[-*] \w|\d++\. \D|>>> |[A-Z][a-z]++[.!:]$")
_LEADING_WORDS = re.compile(r"(?:[A-Za-z']++[,:]? ++){1,6}`?[A-Za-z]++(?!['\"])")
_KEYWORDS = {*keyword.kwlist, *keyword.softkwlist}
_SOLVES = re.compile(r"^[ \t]*+(?:def|class|return)\b", re.M)
_READS = re.compile(r"\binput\b|\bstdin\b|open\(0|read\(0")
_PRINTS = re.compile(r"\b(?:print|stdout)\b")
_MAX_BLOCKS = 64

PYTHONS, SHELLS = {"python", "python3", "py"}, {"bash", "sh", "shell"}


class Block(NamedTuple):
    language: str
    lines: list[str]


def find_code(text: str, entry_point: str, *, continues: bool) -> str | None:
    """The code that a reply offers as its answer: the last block that looks most like one.

    Args:
        text: The reply, without its reasoning.
        entry_point: The name that the answer must define, or "" for a program.
        continues: Whether the task has starter code, which an indented reply goes on with.
    """
    opening, blocks = _split(text)
    codes = [_bare_code(opening, entry_point, continues)]
    for language, lines in blocks[-_MAX_BLOCKS:]:
        code = "\n".join(lines) + "\n"
        if _PYTHON.fullmatch(language) and (language or _STATEMENT.search(code)):
            is_body = continues and not _defines(code, entry_point)
            codes.append(code if is_body else textwrap.dedent(code))
    codes = [code for code in codes if code.strip()]
    if len(codes) < 2:
        return codes[0] if codes else None
    ranks = [_rank(code, entry_point) for code in codes]
    chosen = max(range(len(codes)), key=lambda i: (ranks[i], i))
    others = [code for code, rank in zip(codes, ranks, strict=True) if rank < ranks[chosen]]
    needed = _support(codes[chosen], others, entry_point)
    return "".join(code for i, code in enumerate(codes) if i == chosen or code in needed)


def last_block(text: str, languages: Container[str]) -> str | None:
    """The last block of Python or of shell, if it is in one of these languages."""
    marked = [block for block in _split(text)[1] if block.language.lower() in PYTHONS | SHELLS]
    if marked and marked[-1].language.lower() in languages:
        return textwrap.dedent("\n".join(marked[-1].lines) + "\n")
    return None


def _split(text: str) -> tuple[list[str], list[Block]]:
    """The lines before the first fence, and the fenced blocks."""
    if "```" not in text and "~~~" not in text:
        return text.split("\n"), []
    rows = list(_outside_strings(text.split("\n")))
    first_line = text.lstrip("\n").partition("\n")[0]
    starts_as_code = bool(_STATEMENT.match(first_line + "\n")) or first_line.startswith("  ")
    fences = [match for line, free in rows if free and (match := _FENCE.fullmatch(line))]
    # Code and then an unmatched closing fence: the prompt has opened it.
    prefilled = starts_as_code and len(fences) % 2 == 1 and not fences[0][3]
    opening: list[str] = []
    blocks: list[Block] = []
    lines, fence, indent = opening, fences[0][2] if prefilled else "", 0
    for line, free in rows:
        match = _FENCE.fullmatch(line) if free else None
        if fence and match and match[2].startswith(fence) and len(match[1]) < indent + 4:
            lines, fence = [], ""
            if not match[3] or not _PYTHON.fullmatch(match[3]):
                continue
        if fence and free and not match and line.endswith(fence) and "#" not in line:
            lines.append(line.rstrip(fence[0]))
            lines, fence = [], ""
        elif not fence and free and (match := match or _FENCE_AFTER_PROSE.search(line)):
            lines, fence, indent = [], match[2], len(match[1])
            blocks.append(Block(match[3], lines))
        elif not fence and free and (match := _ONE_LINE_BLOCK.fullmatch(line)):
            lines = []
            blocks.append(Block("", [match[1]]))
        else:
            lines.append(line)
    # Prose that merely mentions code gives way to the blocks.
    return opening if starts_as_code or not blocks else [], blocks


def _outside_strings(lines: list[str]) -> Iterator[tuple[str, bool]]:
    """Each line, and whether it starts outside a triple-quoted string."""
    last = {
        q: max((i for i, line in enumerate(lines) if q in line), default=0) for q in ('"""', "'''")
    }
    quote = ""
    for number, line in enumerate(lines):
        yield line, not quote
        position, has_quotes = 0, '"""' in line or "'''" in line
        while has_quotes:
            if quote:
                position = line.find(quote, position) + 3
                if position < 3:
                    break
                quote = ""
            elif match := _QUOTES.search(line, position):
                position, quote = match.end(), match[0] if match[0] in last else ""
            else:
                break
        if quote and last[quote] <= number:
            quote = ""  # it never closes, so it was no string


def _bare_code(lines: list[str], entry_point: str, continues: bool) -> str:
    """Unfenced code, without any prose before or after it."""
    text = "\n".join(lines)
    if continues and text.lstrip("\n").startswith(("  ", "\t")):
        return text
    if continues and not _defines(text, entry_point):  # a body, so there is no telling its prose
        return text.lstrip(" ") if _STATEMENT.search(text) else ""
    kept: list[str] = []
    started = False
    for line, free in _outside_strings(lines):
        if free and _is_prose(line if started else line.lstrip()):
            if started:
                break
            kept = []
        else:
            started = started or bool(_STATEMENT.match(line + "\n"))
            kept.append(line)
    if not started:
        return ""
    first = next(i for i, line in enumerate(kept) if _STATEMENT.match(line + "\n"))
    code = textwrap.dedent("\n".join(kept if len(kept) == len(lines) else kept[first:]))
    return code.lstrip(" ") + "\n"  # a tokenizer often leaves a space before the first word


def _is_prose(line: str) -> bool:
    """Two names in a row, for one, are never Python."""
    leading = _LEADING_WORDS.match(line)
    words = [word.rstrip(",:") for word in leading[0].split()] if leading else []
    two_names = any(_KEYWORDS.isdisjoint(pair) for pair in itertools.pairwise(words))
    if two_names and words[0] not in _KEYWORDS:
        return not _STATEMENT.match(line)
    return bool(_MARKDOWN.match(line))


def _defines(code: str, name: str) -> bool:
    pattern = rf"^[ \t]*+(?:(?:async )?def|class) {name}\b|^{name} ?=[^=]"
    return bool(name and re.search(pattern, code, re.M))


def _rank(code: str, entry_point: str) -> float:
    """How much a block looks like the answer, as against a quotation or an example of its use."""
    solves = bool(_SOLVES.search(code))
    if entry_point:
        rank = 2 if _defines(code, entry_point) else int(solves)
    else:
        rank = 2 * bool(_READS.search(code)) + (solves or bool(_PRINTS.search(code)))
    last_line = code.rstrip().rpartition("\n")[2]
    is_cut_short = last_line.endswith((":", ",", "(", "[")) and "#" not in last_line
    return rank - 0.5 if is_cut_short else rank


def _support(code: str, others: list[str], entry_point: str) -> set[str]:
    """The blocks that hold only imports, define what `code` lacks, or call its idle `main`."""
    if code.lstrip("\n")[0].isspace():
        return set()
    words = Counter(re.findall(r"\w+", code))
    needed = {other for other in others if all(map(_PREAMBLE.match, other.split("\n")))}
    if not entry_point:
        calls = [(other, _BARE_CALL.fullmatch(other)) for other in others]
        needed |= {other for other, call in calls if call and words[call[1]] == 1}
    defined = _definitions(code)
    offers = {name: other for other in others for name in _definitions(other)}
    while lacking := (words.keys() & offers.keys()) - defined:
        other = offers[min(lacking)]
        needed.add(other)
        defined |= _definitions(other)
        words.update(re.findall(r"\w+", other))
    return needed


def _definitions(code: str) -> set[str]:
    return {name or constant for name, constant in _DEFINITION.findall(code)}
