"""Telling what a model said from its reasoning, its tool calls and the turns of others."""

import re
from collections.abc import Container, Iterator
from typing import NamedTuple

from rewardbox.replies import marks
from rewardbox.replies.fences import Layout

Mark = re.Match[str]

_MAX_MARKS = 4000  # outside code. What follows so many is not read
_MAX_DOUBTS = 16
_NEAR = 200

_SENTENCE_GOES_ON = re.compile(
    r"[.,;:)]|\s*+\Z| \(| (?!def |class |import |from )[a-z]++(?:[.,;:]|\s*+\Z| [\w`\"'(<])"
)
_APOSTROPHE = re.compile(r"'(?<=[^\Wrbf]')(?=[a-z])")  # one after a prefix such as `r` is a quote
_NEXT_FENCE = re.compile(r"```++(\w)?|(<<<<<<< SEARCH|\n@@)|(>>>>>>> REPLACE)")
_ANOTHER_TOKEN = re.compile(r"\s*+(?:<|\]~b\]|\Z)")


class Passage(NamedTuple):
    """Text that a model said without a break. `tagged` is what it put in `<answer>` tags."""

    text: str
    tagged: str = ""


def read_passages(text: str) -> list[Passage]:
    """The passages of one message, in order. Reasoning that never closes leaves none after it."""
    return _Reader(text).passages()


def first_reasoning_mark(text: str) -> str | None:
    """`thinks` if a message opens its own reasoning, and `thought` if it closes one unopened."""
    return _Reader(text).first_reasoning_mark()


class _Reader:
    """Goes through a message once, from each mark that counts to the next."""

    def __init__(self, text: str) -> None:
        self._text, self._layout = text, Layout(text)
        self._marks_left, self._doubts_left = _MAX_MARKS, _MAX_DOUBTS
        self._read_until = len(text)

    def passages(self) -> list[Passage]:
        passages: list[Passage] = []
        position: int | None = 0
        if word := marks.FIRST_WORD.match(self._text):
            position = self._resumption(word)
        while position is not None:
            passage, mark = self._passage(position)
            # A mark that only closes says that what stands before it was not the model's answer.
            if mark is None or mark.lastgroup not in ("thought", "shown"):
                passages.append(passage)
            position = self._resumption(mark) if mark else None
        return [passage for passage in passages if passage.text.strip()]

    def first_reasoning_mark(self) -> str | None:
        if word := marks.FIRST_WORD.match(self._text):
            return "thinks" if word.lastgroup == "thinks" else None
        kinds = (mark.lastgroup for mark in self._marks_outside_code(0))
        return next((kind for kind in kinds if kind in ("thinks", "thought")), None)

    def _passage(self, start: int) -> tuple[Passage, Mark | None]:
        """The passage that starts here, and the mark that ends it."""
        opening = closing = ending = None
        for mark in self._marks_outside_code(start):
            if mark.lastgroup == "answers":
                opening, closing = mark, None
            elif mark.lastgroup == "answered":
                closing = closing or mark
            elif self._ends_a_passage(mark, start):
                ending = mark
                break
        end = ending.start() if ending else self._end_without_tokens(start)
        tagged = self._text[opening.end() : closing.start() if closing else end] if opening else ""
        text = self._text[start:end]
        return Passage(_unpadded(text) if start else text, tagged.lstrip(" ")), ending

    def _ends_a_passage(self, mark: Mark, start: int) -> bool:
        before, after = self._around(mark, start)
        if mark.lastgroup == "listens":  # a word alone is a header only if the model speaks again
            has_tags = self._text.startswith("\n<tool_response>", mark.end())
            return not has_tags and bool(self._layout.first([marks.BARE_ASSISTANT], mark.end()))
        if mark.lastgroup == "thinks" and not mark[0][0].isalpha():
            starts_line = not before.strip() or before.rstrip().endswith(("```", ">"))
            follows_a_sentence = before.rstrip().endswith((".", "!", "?"))
            closing = f"{mark[0][0]}/{mark[0][1:]}"
            return starts_line or follows_a_sentence or closing in after
        return mark.lastgroup not in ("resumes", "called")

    def _resumption(self, mark: Mark) -> int | None:
        """Where the model speaks again after this mark, if it does."""
        kind, position = mark.lastgroup, mark.end()
        if kind == "thinks":
            return self._end_of({"thought"}, position)
        if kind == "calls":
            end = self._end_of({"called"}, position)
            turn = marks.TOOL_TURN.match(self._text, end) if end else None
            return self._end_of({"speaks", "resumes"}, turn.end()) if turn else end
        if kind == "shows":
            return self._after_header(self._end_of({"shown"}, position))
        if kind == "yields":
            return self._after_turns(position)
        if kind == "listens":
            return self._end_of({"speaks", "resumes"}, position)
        return None if kind == "stops" else position

    def _after_turns(self, position: int) -> int | None:
        """The model's next turn. Some templates give it no header after a tool's output."""
        for mark in self._marks_outside_code(position):
            if mark.lastgroup == "stops":
                return None
            is_final_channel = mark[0].startswith("<|channel|>final")
            if mark.lastgroup == "speaks" or is_final_channel:
                return mark.end()
            if mark.lastgroup == "shows":
                return mark.start()
        return None

    def _after_header(self, position: int | None) -> int | None:
        header = marks.BARE_HEADER.match(self._text, position) if position else None
        return header.end() if header else position

    def _end_of(self, kinds: Container[str], start: int) -> int | None:
        """The end of the first mark of these kinds that closes what was opened at `start`."""
        for mark in self._marks_outside_code(start):
            if mark.lastgroup in kinds:
                return mark.end()
        # A draft may leave a fence or a string open, which then seems to hold the mark. And where
        # nothing else closes, a mark that only looked like a word of a sentence is the real one.
        for mark in self._marks(start):
            if mark.lastgroup in kinds and self._doubts_left and not self._is_cited(mark, start):
                self._doubts_left -= 1
                if self._is_followed_by_whole_blocks(mark):
                    return mark.end()
        return None

    def _is_cited(self, mark: Mark, start: int) -> bool:
        """Whether it is a mention beyond doubt."""
        if mark.lastgroup != "thought":
            return self._is_mention(mark, start)
        before, after = self._around(mark, start)
        return _is_quoted(before, after, '`"') or before[-1:] == after[:1] == "'"

    def _is_followed_by_whole_blocks(self, mark: Mark) -> bool:
        following = _NEXT_FENCE.search(self._text, mark.end())
        if following is None or following[1] or following[2]:
            return True
        return not following[3] and self._text.count("```", mark.end()) % 2 == 0

    def _marks(self, position: int) -> Iterator[Mark]:
        while self._marks_left and (mark := self._layout.first(marks.MARKS, position)):
            self._marks_left -= 1
            position = mark.end()
            yield mark

    def _marks_outside_code(self, start: int) -> Iterator[Mark]:
        literals, position = self._layout.literals(start), start
        code_start = code_end = start
        while mark := self._layout.first(marks.MARKS, position):
            if not self._marks_left:
                self._read_until = min(self._read_until, mark.start())
                return
            while code_end <= mark.start():
                code_start, code_end = next(literals, (len(self._text), len(self._text)))
            # Generation stops on an end token, even in the middle of a comment or a hunk.
            is_last = mark.lastgroup in ("yields", "stops") and mark.end() == len(self._text)
            if code_start <= mark.start() and not is_last:
                position = max(mark.end(), min(code_end, len(self._text) - _NEAR))
                continue
            self._marks_left -= 1
            position = mark.end()
            if is_last or not self._is_mention(mark, start):
                yield mark

    def _around(self, mark: Mark, start: int) -> tuple[str, str]:
        """The nearby text on the mark's line, before it and after it."""
        before = self._text[max(mark.start() - _NEAR, start) : mark.start()].rpartition("\n")[2]
        return before, self._text[mark.end() : mark.end() + _NEAR].partition("\n")[0]

    def _is_mention(self, mark: Mark, start: int) -> bool:
        """Whether it is in inline code, in quotes, in a comment, or a word of a sentence."""
        before, after = self._around(mark, start)
        if "\n" in mark[0]:
            return mark[0] == "assistant\n" and before.endswith(" ")
        if _is_quoted(before, after, "`\"'"):
            return True
        if mark[0] == "</s>" and "<s>" in before:
            return True
        in_comment = " # " in f" {before}"
        is_apart = bool(before.strip()) and before.endswith((" ", "("))
        if before.endswith("*") and after.startswith("*"):
            return True
        if mark.lastgroup in ("yields", "stops"):
            return (in_comment or is_apart) and not _ANOTHER_TOKEN.match(self._text, mark.end())
        # Some prompts teach a model to write `<think> a thought </think>`, with the spaces.
        is_spaced = mark.lastgroup == "thought" and self._text.endswith("> ", 0, start + 1)
        if not is_apart or (is_spaced and not in_comment):
            return False
        return in_comment or bool(_SENTENCE_GOES_ON.match(self._text, mark.end()))

    def _end_without_tokens(self, start: int) -> int:
        end = self._read_until
        tokens = marks.LAST_TOKENS.search(self._text, max(end - _NEAR, start), end)
        if tokens is None:
            return end
        # The last line of an edit may end in a token of its own, but then the line is finished.
        in_code = any(low <= tokens.start() < high for low, high in self._layout.literals(start))
        return end if in_code and "\n" in tokens[0] else tokens.start()


def _is_quoted(before: str, after: str, quotes: str) -> bool:
    """Whether one of these quotes opens before a place on a line, and closes after it."""
    before, after = (_APOSTROPHE.sub("", side).replace("```", "") for side in (before, after))
    return any(before.count(quote) % 2 and after.count(quote) % 2 for quote in quotes)


def _unpadded(text: str) -> str:
    """Without the line ends or the one space after a mark. More spaces indent a function's body."""
    text = text.lstrip("\n")
    return text if text.startswith("  ") else text.removeprefix(" ")
