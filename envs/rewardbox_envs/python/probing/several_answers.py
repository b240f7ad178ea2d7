"""Finding problems that allow several answers, while their cases pay only one.

This reads English, so it only advises a person, and drops no task.
"""

import re
import textwrap

from rewardbox_envs.python.data_cases import DataTask

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n\s*\n")
_MARKUP = re.compile(r"[*_`]")

_GIVE = r"\b(?:print|output|return|find|construct|report|restore|give)"
# "Print any extra line" and "in any case" leave no choice of answer.
_ANY = r"(?:any|an arbitrary)\b(?! (?:case|extra|other|more|additional|leading|trailing)\b)"
_SEVERAL = r"\b(?:multiple|several|many|more than one)\b"
_RIGHT = r"(?:accepted|acceptable|(?:considered|judged) (?:as )?correct)"

_LEAVES_A_CHOICE = re.compile(
    "|".join(
        [
            rf"(?<!not )(?<!n't ){_GIVE} {_ANY}",
            rf"{_GIVE} one line containing {_ANY}",
            rf"\bif\b.{{0,30}}{_SEVERAL}.{{0,30}}\b(?:answers?|solutions?|outputs?)\b.{{0,80}}"
            r"\b(?:any|either|whichever)\b",
            rf"\bany\b.{{0,120}}\b(?:is|are|be) (?:also )?{_RIGHT}",
            rf"\b(?:other|any) (?:\w+ )?(?:answers|outputs|solutions)\b.{{0,80}}{_RIGHT}",
            r"(?:not|n't) (?:need|have|required) to (?:be )?m(?:in|ax)imi[sz]e",
            # "Construct a permutation such that", unless the sentence goes on to single one out.
            r"\b(?:find|construct) an? (?:array|sequence|permutation|string|matrix|grid|tree|graph)"
            r"\b(?!.*(?:lexicograph|unique)).{0,120}\b(?:that|satisfying)\b",
        ]
    )
)
_LEAVES_THE_ORDER = re.compile(rf"{_GIVE}(?:ed)?\b.{{0,80}}\bin (?:any|(?:an )?arbitrary) order")
# Contests allow "yes" for "YES", and a small error in a number, in much the same words.
_ONLY_SPELLING = re.compile(
    r"\bany (?:letter )?(?:case|register)\b|case.insensitive|\b(?:absolute|relative) error"
)


def several_answers(task: DataTask) -> str:
    """Advice, if the problem's words leave a choice and nothing in the task allows for it."""
    if task.checker.strip() or task.unordered:
        return ""
    sentences = [" ".join(text.split()) for text in _SENTENCE_END.split(task.prompt)]
    for pattern, fix in ((_LEAVES_A_CHOICE, "checker"), (_LEAVES_THE_ORDER, "unordered")):
        for sentence in sentences:
            words = _MARKUP.sub("", sentence).lower()
            if (match := pattern.search(words)) and not _ONLY_SPELLING.search(words):
                start = max(match.start() - 80, 0)
                quoted = textwrap.shorten(sentence[start:], 200, placeholder="...")
                return f'Only one answer is paid, as it has no `{fix}`, but it says: "{quoted}"'
    return ""
