"""Making a compiler's messages short enough to be feedback."""

import re

from rewardbox.sandbox.judging import clip

_ERROR = re.compile(r"^.{0,300}?(?:\berror\b|undefined reference|\.go:\d)", re.M)
_LINES, _CHARACTERS = 4, 600


def first_error(messages: str) -> str:
    """The first error, with the lines that show where it is.

    >>> first_error("main.c: In function 'main':\\nmain.c:1:14: error: 'x' undeclared")
    "main.c:1:14: error: 'x' undeclared"
    """
    found = _ERROR.search(messages)
    lines = messages[found.start() if found else 0 :].strip().split("\n")
    return clip("\n".join(lines[:_LINES]), _CHARACTERS)
