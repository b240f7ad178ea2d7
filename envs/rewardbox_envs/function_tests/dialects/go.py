"""Function tests in Go: `Test` functions, or a `main` that panics."""

import re
from dataclasses import replace

from rewardbox_envs.function_tests.dialect import Dialect, Package, Parts, Source
from rewardbox_envs.function_tests.outline import Item, Syntax, source_of, words_of
from rewardbox_envs.languages.builtin import GO, TESTIFY
from rewardbox_envs.languages.tokens import (
    COMMENT,
    NAME,
    QUOTED,
)

_IMPORT = re.compile(r'(?:(?<![\w.])([\w.]++)[ \t]++)?"([\w./-]++)"')
_QUALIFIER = re.compile(r"(?<![\w.])(\w++)\.[A-Z]")
# A body that goes on from a prompt cannot import, so HumanEval-X's judge adds these.
_USUAL = "bytes crypto/md5 fmt math math/rand regexp sort strconv strings time unicode".split()
_BUILTINS = """
    any append bool byte cap close comparable complex complex64 complex128 copy delete error false
    float32 float64 imag int int8 int16 int32 int64 iota len make new nil panic print println real
    recover rune string true uint uint8 uint16 uint32 uint64 uintptr
""".split()
_NEWER = {"min", "max", "clear"}  # honest answers still define these
_DEFINES = rf"\A(?:func|var|const|type)\s++({NAME})"


def _program(parts: Parts) -> Source:
    tests, own, mark = parts.private_tests(), _own(parts), parts.mark
    items = tests + own + parts.given
    lines = ["package main", *_imports(items, _without_imports(items))]
    lines += [f'import os{mark} "os"', f'import strconv{mark} "strconv"']
    finish = f"os{mark}.Stdout.WriteString(strconv{mark}.FormatInt(key{mark} ^ {parts.lock}, 10))"
    names = [item.name for item in tests if re.match(r"Test(?![a-z])", item.name)]
    if names:
        lines.append(f'import testing{mark} "testing"')
        runs = "".join(f't.Run("{name}", {name}{mark}); ' for name in names)
        # `go test` would write this, but it needs a cache that it can write to.
        # The function is asked only if a flag has been set that chooses among the tests.
        main = (
            f"testing{mark}.Main(func(_, _ string) (bool, error) {{ for {{ os{mark}.Exit(1) }} }}, "
            f'[]testing{mark}.InternalTest{{{{Name: "all", F: func(t *testing{mark}.T) '
            f"{{ {runs}if !t.Failed() {{ {finish} }} }}}}}}, nil, nil)"
        )
    else:
        main = f"main{mark}(); {finish}" if tests else finish
    # Variables are set in this order. The answer comes last, where it can swallow nothing.
    lines += [f'var _ = os{mark}.Remove("main")', f"var key{mark} int64 = {parts.key}"]
    lines.append(f"func main() {{ {main} }}")
    lines += [source_of(_without_imports(tests + parts.given)), _signature(parts) if tests else ""]
    lines.append(source_of(_without_imports(own)))
    return Source(GO, "\n".join(lines), {"guard.go": _guard(parts).encode()})


def _guard(parts: Parts) -> str:
    """A file that imports under the names of builtins. The package may then define none of them."""
    names = sorted(_builtins_in_use(parts) - _NEWER)
    imports = "".join(f'import {name} "unsafe"\n' for name in names)
    return f"package main\n{imports}" + "".join(f"type _ {name}.Pointer\n" for name in names)


def _builtins_in_use(parts: Parts) -> set[str]:
    items = parts.starter + parts.tests
    defined = {name for item in items for name in re.findall(_DEFINES, item.code)}
    return words_of(items) & {*_BUILTINS, *_NEWER} - defined - {parts.entry_point}


def _own(parts: Parts) -> list[Item]:
    """The answer's items, in which a definition that would hide a builtin has another name."""
    # The directive `go:linkname` can replace a function of any package.
    own = [replace(item, text=item.text.replace("//go:", "//go;")) for item in parts.own]
    defined = {name for item in own for name in re.findall(_DEFINES, item.code)}
    for name in defined & _builtins_in_use(parts):
        own = [item.replace(rf"\b{name}\b", f"{name}{parts.mark}") for item in own]
    return own


def _signature(parts: Parts) -> str:
    """A result of a named type may have methods that compare, so it must be the starter's type."""
    head = parts.declared
    found = head and re.match(r"func\s+\w+\s*(\([^()]*\)([\s\S]*))", head.code)
    named = set(re.findall(NAME, found[2])) - {*_BUILTINS, "map"} if found else set()
    if found and named and named.isdisjoint({"interface", "struct"}):  # a brace cuts those short
        return f"var _ func{found[1].strip()} = {parts.entry_point}"
    return ""


def _without_imports(items: list[Item]) -> list[Item]:
    return [item for item in items if not re.match(r"(?:import|package)\b", item.code)]


def _imports(items: list[Item], code: list[Item]) -> list[str]:
    """Those that the code uses, since any other is an error. Of two with a name, the first wins."""
    paths: dict[str, str] = {}
    for item in items:
        if re.match(r"import\b", item.code):
            for alias, path in _IMPORT.findall(item.text.removeprefix("import")):
                paths.setdefault(alias or re.sub(r"/v\d+$", "", path).rpartition("/")[2], path)
    for path in _USUAL:
        paths.setdefault(path.rpartition("/")[2], path)
    used = {name for item in code for name in _QUALIFIER.findall(item.code)} | {"."}
    return [f'import {name} "{path}"' for name, path in paths.items() if name in used]


DIALECT = Dialect(
    syntax=Syntax(
        literals=rf"{COMMENT}|`[^`]*+`?|{QUOTED}",
        ends=r""";|(?:\}|(?<=[\w")\]]))(?=[ \t]*+$)""",
        definition=rf"(?:func|var)\s++(?!(?:init|_)\b)({NAME})",
    ),
    defines=r"\bfunc\s{1,80}+NAME\s*+[(\[]",
    main=r"\bfunc\s+(?:main\b|Test(?![a-z]))",
    stub="panic(0)",
    failed_test=r"(?s)\A(?!.*panic: ).*--- FAIL|test case \d+ failed to pass",
    program=_program,
    packages=(
        Package(
            name="testify",
            imported=r'import[^)]*"github\.com/stretchr/testify',
            path=TESTIFY,
            debian="golang-github-stretchr-testify-dev",
        ),
    ),
)
