"""Function tests in Go: `Test` functions, or a `main` that panics."""

import re

from rewardbox_envs.function_tests.dialect import Dialect, Package, Parts
from rewardbox_envs.function_tests.outline import Item, Syntax, source_of
from rewardbox_envs.languages.builtin import GO, TESTIFY
from rewardbox_envs.languages.language import Language
from rewardbox_envs.languages.tokens import (
    COMMENT,
    NAME,
    QUOTED,
)

_IMPORT = re.compile(r'(?:(?<![\w.])([\w.]++)[ \t]++)?"([\w./-]++)"')
_QUALIFIER = re.compile(r"(?<![\w.])(\w++)\.[A-Z]")
# A body that goes on from a prompt cannot import, so HumanEval-X's judge adds these.
_USUAL = "bytes crypto/md5 fmt math math/rand regexp sort strconv strings time unicode".split()


def _program(parts: Parts) -> tuple[Language, str]:
    tests, mark = parts.private_tests(), parts.mark
    items = tests + parts.own + parts.given
    code = [item for item in items if not re.match(r"(?:import|package)\b", item.code)]
    lines = ["package main", *_imports(items, code), f'import os{mark} "os"']
    finish = f'os{mark}.Stdout.WriteString("{mark}\\n")'
    names = [item.name for item in tests if re.match(r"Test(?![a-z])", item.name)]
    if names:
        lines.append(f'import testing{mark} "testing"')
        runs = "".join(f't.Run("{name}", {name}{mark}); ' for name in names)
        # `go test` would write this, but it needs a cache that it can write to.
        main = (
            f"testing{mark}.Main(func(_, _ string) (bool, error) {{ return true, nil }}, "
            f'[]testing{mark}.InternalTest{{{{Name: "all", F: func(t *testing{mark}.T) '
            f"{{ {runs}if !t.Failed() {{ {finish} }} }}}}}}, nil, nil)"
        )
    else:
        main = f"main{mark}(); {finish}" if tests else finish
    return GO, "\n".join([*lines, source_of(code), f"func main() {{ {main} }}\n"])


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
        definition=rf"func\s++(?!init\b)({NAME})",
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
