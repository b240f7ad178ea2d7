"""Taking out of a commit's message what a forge, a template or a bot put in.

Markdown is parsed only to find where its blocks are. What stays is as its author wrote it.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from markdown_it import MarkdownIt

from rewardbox_envs.commands.mining.anonymity import without_credits
from rewardbox_envs.commands.mining.vagueness import is_vague

_MESSAGES_OF_A_TEMPLATE = 10  # a line that so many messages have is no author's own
# Some rules take quadratic time. A line of dashes in a message is seldom meant to make a heading.
_MARKDOWN = MarkdownIt("zero").enable(["code", "fence", "heading", "hr", "list"]).disable("inline")

_TITLE_MARK = re.compile(r"\([\w./-]*+[#!]\d++\)|\[(?:skip[ -]\w++|\w++[ -]skip|no[ -]ci)\]", re.I)
_COMMENT_OR_CODE = re.compile(
    r"(?P<fence>^[ \t]*+(?:```++[^`\n]*+|~~~.*+)$)|`[^`\n]++`|(?P<comment><!--)", re.M
)
_ENDS_A_REGION = re.compile(r"<!--[\s-]*+(?:/|end\b|[\w:-]{1,50}[_:-]end\b)", re.I)
_MARKUP = re.compile(
    r"(?P<code>`[^`\n]++`)"
    r"|\[!\[[^\[\]]*+\]\([^()]*+\)\]\([^()]*+\)|!\[[^\[\]]*+\]\([^()]*+\)"  # badges and images
    r"|<img\b[^<>]*+>|</?(?:details|summary|br)\b[^<>]*+>"
)
_CHECKBOX = re.compile(r"\s*+(?:[-*+]|\d++[.)])\s++\[[ xX]?\]")
_BOOKKEEPING = re.compile(
    r"""\s*+(?:
        (?:[\w-]++[ ]?){1,3}[:=]\s*+(?:[\w./-]++@)?                    # a label,
        (?=[a-z-]*+\d)(?=[\d-]*+[a-z])[a-z]?[\da-f-]{8,}+              # and an opaque id
      | (?:differential[ ]revision|pull[ -]request[ \w]*+|reviewed-on|[\w-]+-with):.*
      | \W*+(?:generated|made)[ ]with[ ]\[.*
      | \(cherry[ ]picked[ ]from[ ]commit[ ]\w++\)
      | (?:[-*][ ])?(?:fix(?:es)?|closes?|resolves?):?[ ]\#\d*+\.?
    )\s*+""",
    re.I | re.X,
)
_FIELD = re.compile(r"(?:[-*] )?(?P<label>[\w -]{1,30}+:)(?: ++\S++){1,4}")
_OPENING_LABEL = re.compile(r"\A\s*+summary:\s*+", re.I)
_OPENING_TITLE = re.compile(r"(?:summary|description|details|overview)\W*+", re.I)
# How a change was checked says nothing of what it is, and a bot's summary is written from the diff.
_CHECKS = r"test(?:s|ing|ed)?|checklist|benchmarks?|verification|validation|screenshots?|figures"
_TITLE_OF_CHECKS = re.compile(
    rf"\W*+(?:(?:\w++\W++)?(?:{_CHECKS})\b|how\b.*\btested|summary[ ]by\b"
    r"|(?:performance|results)(?:\W*+$|[ ]results|[ ]\())",
    re.I,
)
_LABEL_OF_CHECKS = re.compile(r"\**+(?:test[ ]plan|testing(?:[ ]done)?|rollback[ ]plan)\**+:", re.I)
_BELOW_ANY_HEADING = 7


class _Block(NamedTuple):
    """A heading, a paragraph, an item of a list, a rule or code, with the blank lines after it."""

    kind: str
    text: str
    level: int = 0  # of a heading


class Boilerplate:
    def __init__(self, messages: Iterable[str]) -> None:
        """Learns a project's templates from the lines that its messages have in common."""
        counts: Counter[str] = Counter()
        for message in messages:
            counts.update(_lines(message.partition("\n")[2]))
        self._template = {line for line, n in counts.items() if n >= _MESSAGES_OF_A_TEMPLATE}

    def strip(self, message: str) -> str:
        message = without_credits(re.sub(r"\r\n?", "\n", message)).strip()
        title, body = _title_and_body(message)
        blocks = [*_outside_checks(_blocks(_without_comments(body)))]
        is_squashed = bool(_TITLE_MARK.search(title)) and body.startswith("* ")
        title = _in_one_line(_TITLE_MARK.sub("", title))
        blocks = [b for b in map(self._cleaned, blocks) if _in_one_line(b.text) not in ("", title)]
        if is_squashed:
            blocks = [*_without_steps(blocks, title)]
        body = "".join(block.text for block in _without_empty_sections(blocks))
        return f"{title}\n\n{body.strip(chr(10))}".strip()

    def _cleaned(self, block: _Block) -> _Block:
        if block.kind in ("fence", "code_block"):
            return block
        if block.kind == "hr" or _CHECKBOX.match(block.text):
            return block._replace(text="")
        if block.kind == "heading_open":
            is_opening = _OPENING_TITLE.fullmatch(block.text.lstrip("# "))
            return block._replace(text="") if is_opening else block
        text = _MARKUP.sub(lambda match: match["code"] or "", block.text)
        lines = _OPENING_LABEL.sub("", text).split("\n")
        text = "\n".join(line.rstrip() for line in lines if not _BOOKKEEPING.fullmatch(line))
        if _lines(text) <= self._template:
            return block._replace(text="")
        ends_paragraph = block.kind == "paragraph_open" or text.endswith("\n\n")
        return block._replace(text=text.strip("\n") + ("\n\n" if ends_paragraph else "\n"))


def _in_one_line(text: str) -> str:
    return " ".join(text.split())


def _lines(text: str) -> set[str]:
    """Of a form's field, such as `Hardware: A100`, only the label is the same each time."""
    lines = filter(None, map(str.strip, text.split("\n")))
    return {field["label"] if (field := _FIELD.fullmatch(line)) else line for line in lines}


def _title_and_body(message: str) -> tuple[str, str]:
    """GitHub cuts a long title, and starts the body with the rest."""
    title, _, body = message.partition("\n")
    body = body.lstrip("\n")
    start, cut, marks = title.rpartition("…")
    if cut and body.startswith("…"):
        rest, _, body = body[1:].partition("\n")
        return start + rest + marks, body.lstrip("\n")
    return title, body


def _without_comments(text: str) -> str:
    """HTML comments outside code go, and so does what a bot has put between two of them."""
    kept: list[str] = []
    copied, at, in_fence = 0, 0, False
    while found := _COMMENT_OR_CODE.search(text, at):
        at = found.end()
        if found["fence"]:
            in_fence = not in_fence
        elif found["comment"] and not in_fence:
            end = text.find("-->", at)
            if end < 0:
                break
            if not (kept and _ENDS_A_REGION.match(text, found.start())):
                kept.append(text[copied : found.start()])
            copied = at = end + len("-->")
    return "".join(kept) + text[copied:]


def _blocks(text: str) -> Iterator[_Block]:
    lines = [*text.split("\n"), ""]  # so that the last block ends as the others do
    starts = [
        (token.map[0], token)
        for token in _MARKDOWN.parse(text)
        if token.map and token.level == (1 if token.type == "list_item_open" else 0)
        if not token.type.endswith("list_open")
    ]
    stops = [*(start for start, _ in starts), len(lines)][1:]
    for (start, token), stop in zip(starts, stops, strict=True):
        level = len(token.markup) if token.type == "heading_open" else 0
        yield _Block(token.type, "\n".join(lines[start:stop]) + "\n", level)


def _outside_checks(blocks: Iterable[_Block]) -> Iterator[_Block]:
    """Leave out the sections on tests and benchmarks, each as far as the next of its level."""
    skipped_level = 0
    for block in blocks:
        if 0 < block.level <= skipped_level:
            skipped_level = 0
        if skipped_level:
            continue
        if block.level and _TITLE_OF_CHECKS.match(block.text.strip()):
            skipped_level = block.level
        elif block.kind == "paragraph_open" and _LABEL_OF_CHECKS.match(block.text):
            skipped_level = _BELOW_ANY_HEADING
        else:
            yield block


def _without_steps(blocks: list[_Block], title: str) -> Iterator[_Block]:
    """A squashed pull request lists its commits, which tell of the way and not of the result.

    A step stays only if its author explained it, or if the title leaves it to the steps.
    """
    seen, needs_steps = {title.lower()}, is_vague(title) or title.endswith("…")
    for at, block in enumerate(blocks):
        if not _is_step(blocks, at):
            yield block
            continue
        step = block.text[2:].strip().lower()
        is_explained = at + 1 < len(blocks) and not _is_step(blocks, at + 1)
        if (is_explained or needs_steps) and step not in seen and not is_vague(step):
            yield block
        seen.add(step)


def _is_step(blocks: list[_Block], at: int) -> bool:
    """A forge sets each step apart with blank lines, unlike the items of an author's own list."""
    is_apart = all(block.text.endswith("\n\n") for block in blocks[max(at - 1, 0) : at + 1])
    return is_apart and blocks[at].text.startswith("* ")


def _without_empty_sections(blocks: list[_Block]) -> list[_Block]:
    kept: list[_Block] = []
    for block in reversed(blocks):
        is_empty = block.level and (not kept or 0 < kept[-1].level <= block.level)
        if not is_empty:
            kept.append(block)
    return kept[::-1]
