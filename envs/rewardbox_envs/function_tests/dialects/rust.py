"""Function tests in Rust: `#[test]` functions, or a `main` that asserts."""

import re
from dataclasses import replace

from rewardbox_envs.function_tests.dialect import Dialect, Package, Parts
from rewardbox_envs.function_tests.outline import Item, Syntax, source_of
from rewardbox_envs.languages.builtin import RUST
from rewardbox_envs.languages.language import Language
from rewardbox_envs.languages.tokens import (
    COMMENT,
    NAME,
)

# As under `cargo test`, an overflow panics.
_LANGUAGE = replace(RUST, compile=RUST.compile.replace(" -O ", " "))

_RAW_STRING = r'\bb?r(?P<tag>#{0,16}+)"(?>[^"]++|"(?!(?P=tag)))*+(?:"(?P=tag))?'
_STRING = r'"(?>[^"\\]++|\\[\s\S])*+"?'
_CHARACTER = r"'(?:[^'\\\n]|\\.[^'\n]{0,8}+)'"  # a lifetime has no closing quote
_ATTRIBUTES = r"(?>#!?\[[^\]]*+\]\s*+)*+"
_MODIFIERS = r"(?>(?:pub(?:\(\w++\))?|const|unsafe)\s++)*+"
_CHECKS = r"(?<![\w:])(?:assert(?:_eq|_ne)?|panic)!"
_TEST = rf"#\[test\]\s*+(?:pub\s++)?fn\s++({NAME})"

_CRATES = (
    Package("the crate rand", r"use\s+rand\b", r"\brand::|\bthread_rng\b"),
    Package("the crate regex", r"use\s+regex\b", r"\bRegex\b"),
    Package("the crate md5", r"use\s+md5\b", r"\bmd5::"),
)


def _program(parts: Parts) -> tuple[Language, str]:
    given, own, mark = _usable(parts.given), _usable(parts.own), parts.mark
    # Names that come by way of a glob give way to the answer's own, and to its imports.
    imports = [f"pub {item.text}" for item in given if item.code.startswith("use ")]
    lines = [f"mod given{mark} {{", *imports, "}", f"use given{mark}::*;"]
    lines.append(source_of([item for item in given if not item.code.startswith("use ")] + own))
    calls = []
    for item in parts.private_tests():
        module = re.match(rf"{_ATTRIBUTES}(?:pub\s+)?mod\s", item.code)
        path = f"{item.name}{mark}::" if module else ""
        calls += [f"{path}{name}();" for name in re.findall(_TEST, item.code)]
        if item.name == "main":
            calls.append(f"main{mark}();")
        item = item.replace(r"#\[cfg\(test\)\]", "").replace(_TEST, r"pub fn \1")
        # The answer may have defined macros of these names.
        lines.append(item.replace(_CHECKS, r"::std::\g<0>").text)
    lines.append(f'fn main() {{ {" ".join(calls)} ::std::println!("{mark}"); }}\n')
    return _LANGUAGE, "\n".join(lines)


def _usable(items: list[Item]) -> list[Item]:
    """Without the crates that HumanEval-X always imports, or settings for a whole file."""
    items = [item.replace(r"\A(?>#!\[[^\]]*+\]\s*+)++", "") for item in items]
    return [item for item in items if not any(re.match(c.imported, item.code) for c in _CRATES)]


DIALECT = Dialect(
    syntax=Syntax(
        literals=rf"{COMMENT}|{_RAW_STRING}|{_STRING}|{_CHARACTER}",
        ends=r";|\}(?!\s*+;)",
        definition=rf"{_ATTRIBUTES}{_MODIFIERS}(?:fn|mod)\s++({NAME})",
    ),
    defines=r"\bfn\s{1,80}+NAME\s*+[(<]",
    main=rf"\bfn\s+main\b|{_TEST}",
    stub="unimplemented!()",
    failed_test=r"assertion (?:`.*` )?failed",
    program=_program,
    packages=_CRATES,
)
