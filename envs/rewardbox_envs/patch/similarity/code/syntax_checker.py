"""A program that parses each text that it is sent, and says what it found. It runs none of them."""

import _symtable  # type: ignore[import-not-found]
import importlib
import marshal
import resource
import signal
import sys

_SECONDS, _CHARACTERS_FOR_A_FURTHER_SECOND = 0.5, 250_000
_MEMORY = 2 << 30
_GLOBAL = (_symtable.GLOBAL_IMPLICIT, _symtable.GLOBAL_EXPLICIT)


def global_names(grammar: str, text: str) -> tuple[set[str], set[str]] | None:
    """Those that are read and those that are bound, in Python. `None` if it does not parse."""
    if grammar != "python":
        import tree_sitter

        language = importlib.import_module(f"tree_sitter_{grammar}").language()
        parser = tree_sitter.Parser(tree_sitter.Language(language))
        is_valid = not parser.parse(text.encode(errors="replace")).root_node.has_error
        return (set(), set()) if is_valid else None
    try:  # by Python's own compiler, since tree-sitter's accepts wrong indentation
        compile(text, "<file>", "exec", dont_inherit=True)
        tables = [module := _symtable.symtable(text, "<file>", "exec")]
    except Exception:  # besides SyntaxError, there is one for each limit of the compiler
        return None
    read: set[str] = set()
    bound: set[str] = set()
    for table in tables:
        tables += table.children
        for name, flags in table.symbols.items():
            if table is module or (flags >> _symtable.SCOPE_OFF) & _symtable.SCOPE_MASK in _GLOBAL:
                (bound if flags & _symtable.DEF_BOUND else read).add(name)
    return read, bound


def main() -> None:
    """Its arguments are where to import from."""
    sys.path += sys.argv[1:]
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    _, most = resource.getrlimit(resource.RLIMIT_AS)
    if sys.platform == "linux" and not 0 <= most < _MEMORY:  # macOS refuses this limit
        resource.setrlimit(resource.RLIMIT_AS, (_MEMORY, most))
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        grammar, text = marshal.load(sys.stdin.buffer)
        seconds = _SECONDS + len(text) / _CHARACTERS_FOR_A_FURTHER_SECOND
        signal.setitimer(signal.ITIMER_PROF, seconds)
        marshal.dump(global_names(grammar, text), sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
