"""Finding links, so that cleaning the text around them never breaks one."""

import re
from collections.abc import Callable

_START = r"""
    [a-z][a-z\d+]{1,20}://                             # https://, git+ssh://
  | git@[\w.-]++:(?=\S)                                # git@example.org:owner/name
  | (?>[a-z\d-]++\.)++(?![\w.+%-]*+@)                  # a host, and not the start of an address,
    (?:[a-z]{2,}+(?=/)|(?:com|org|net|edu|gov|io)\b)   # with a path or with a usual ending
"""
_REST = r"""(?>[^\s<>()\[\]"'`]|\([^\s<>()]*+\))*+"""
LINK = re.compile(rf"((?<![\w@.+%-])(?:{_START}){_REST})", re.I | re.X)


def around_links(change: Callable[[str], str], text: str) -> str:
    """Apply `change` to each stretch of text between links.

    >>> around_links(str.upper, "see example.org/a and (https://b.example/c_(d)) too")
    'SEE example.org/a AND (https://b.example/c_(d)) TOO'
    """
    parts = LINK.split(text)
    parts[::2] = map(change, parts[::2])
    return "".join(parts)
