"""Taking the prompt off a query, so that code in the prompt earns nothing.

A query is the prompt's last tokens and the response, decoded together. So the prompt may have lost
its start, even part of a character, and a tokenizer may have changed its spaces and Unicode form.
"""

import unicodedata

_ANCHOR = 24


def response_in(query: str, prompt: str) -> str | None:
    """What follows the prompt, or `None` if the prompt's end cannot be found."""
    if query.startswith(prompt):
        return query[len(prompt) :]
    query = query.lstrip("\ufffd")
    given, whole = _bare(prompt), _bare(query)
    end = _overlap(given, whole)
    if end < _ANCHOR <= len(given):  # little of it is left, or the tokenizer could not spell it all
        if given[-_ANCHOR:] in whole:
            end = whole.rindex(given[-_ANCHOR:]) + _ANCHOR
        elif len(whole) >= _ANCHOR and whole[:_ANCHOR] in given:
            return None
    if given and not end:
        if given not in whole:
            return None
        end = whole.index(given) + len(given)
    position = 0
    while end > 0:
        end -= len(_bare(query[position]))
        position += 1
    return query[position:].removeprefix(prompt[len(prompt.rstrip()) :]) if position else query


def _bare(text: str) -> str:
    return "".join(unicodedata.normalize("NFKD", text).split())


def _overlap(first: str, second: str) -> int:
    """The length of the longest end of `first` that starts `second` (Knuth, Morris and Pratt)."""
    size = min(len(first), len(second))
    text = second[:size] + " " + first[len(first) - size :]  # neither holds a space
    borders = [0] * len(text)
    for i in range(1, len(text)):
        length = borders[i - 1]
        while length and text[i] != text[length]:
            length = borders[length - 1]
        borders[i] = length + (text[i] == text[length])
    return borders[-1]
