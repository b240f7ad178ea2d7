"""A program that says which of some texts are valid Python. It compiles them, and runs none."""

import marshal
import os
import resource
import sys

_SECONDS, _CHARACTERS_FOR_A_FURTHER_SECOND = 1, 200_000
_MEMORY = 2 << 30


def _limit(kind: int, most: int) -> None:
    _, hard = resource.getrlimit(kind)
    resource.setrlimit(kind, (most if hard == resource.RLIM_INFINITY else min(most, hard), hard))


def main() -> None:
    """Read a marshalled list of texts, and write 1 or 0 for each as soon as it is known."""
    texts = marshal.loads(sys.stdin.buffer.read())
    _limit(resource.RLIMIT_CORE, 0)
    _limit(resource.RLIMIT_CPU, _SECONDS + sum(map(len, texts)) // _CHARACTERS_FOR_A_FURTHER_SECOND)
    if sys.platform == "linux":  # macOS refuses this limit
        _limit(resource.RLIMIT_AS, _MEMORY)
    for text in texts:
        try:
            compile(text, "<file>", "exec", dont_inherit=True)
        except Exception:  # besides SyntaxError, there is one for each limit of the compiler
            os.write(1, b"0")
        else:
            os.write(1, b"1")


if __name__ == "__main__":
    main()
