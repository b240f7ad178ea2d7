"""A program that says whether each text that it is sent parses. It runs none of them."""

import _symtable
import importlib
import marshal
import os
import resource
import signal
import sys

_SECONDS, _CHARACTERS_FOR_A_FURTHER_SECOND = 0.5, 250_000
_MEMORY = 2 << 30


def parses(grammar: str, text: str) -> bool:
    if grammar != "python":
        import tree_sitter

        language = importlib.import_module(f"tree_sitter_{grammar}").language()
        parser = tree_sitter.Parser(tree_sitter.Language(language))
        return not parser.parse(text.encode(errors="replace")).root_node.has_error
    try:  # by Python's own parser, since tree-sitter's accepts wrong indentation
        _symtable.symtable(text, "<file>", "exec")
    except Exception:  # besides SyntaxError, there is one for each limit of the parser
        return False
    return True


def main() -> None:
    """Its arguments are where to import from."""
    sys.path += sys.argv[1:]
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    _, most = resource.getrlimit(resource.RLIMIT_AS)
    if sys.platform == "linux" and not 0 <= most < _MEMORY:  # macOS refuses this limit
        resource.setrlimit(resource.RLIMIT_AS, (_MEMORY, most))
    while sys.stdin.buffer.peek(1):  # type: ignore[attr-defined]
        grammar, text = marshal.load(sys.stdin.buffer)
        seconds = _SECONDS + len(text) / _CHARACTERS_FOR_A_FURTHER_SECOND
        signal.setitimer(signal.ITIMER_PROF, seconds)
        os.write(1, b"1" if parses(grammar, text) else b"0")


if __name__ == "__main__":
    main()
