"""Function tests in Rust: `#[test]` functions, or a `main` that asserts."""

import re
from dataclasses import replace
from string import Template

from rewardbox_envs.function_tests.dialect import (
    LIBRARY,
    Dialect,
    Halves,
    Package,
    Parts,
    Source,
    template,
)
from rewardbox_envs.function_tests.outline import Item, Syntax, source_of, words_of
from rewardbox_envs.languages.builtin import RUST
from rewardbox_envs.languages.tokens import (
    COMMENT,
    NAME,
)


def _variables(source: str) -> dict[str, str]:
    """A library has its own macros, traits, symbols and panic hook."""
    is_library = source.startswith(LIBRARY)
    return {"OUTPUT": "--crate-type cdylib -o answer.so" if is_library else "-o main"}


# As under `cargo test`, an overflow panics.
_COMPILE = RUST.compile.replace(" -O ", " ").replace("-o main", "$OUTPUT")
_LANGUAGE = replace(RUST, compile=_COMPILE, read_source=_variables)
_RUNNER, _LOADER = template("runner.rs"), template("loader.rs")

_RAW_STRING = r'\bb?r(?P<tag>#{0,16}+)"(?>[^"]++|"(?!(?P=tag)))*+(?:"(?P=tag))?'
_STRING = r'"(?>[^"\\]++|\\[\s\S])*+"?'
_CHARACTER = r"'(?:[^'\\\n]|\\.[^'\n]{0,8}+)'"  # a lifetime has no closing quote
_ATTRIBUTES = r"(?>#!?\[[^\]]*+\]\s*+)*+"
_MODIFIERS = r"(?>(?:pub(?:\(\w++\))?|const|unsafe)\s++)*+"
_CHECKS = r"(?<![\w:])(?:assert_eq|assert_ne|panic|vec|format|matches)!"
_GENERIC = r"\b(?:impl|async)\b|\A[^(]*[<,]\s*\w"
_STATE = r"(?<!')\bstatic\s"
_NUMBER = r"[iuf](?:\d+|size)"
_EXACTLY = Template("{ let n = $value; ::std::assert_eq!(n as $kind as f64, n as f64); n as _ }")
_TEST = rf"#\[test\]\s*+(?:pub\s++)?fn\s++({NAME})"

_CRATES = (
    Package("the crate rand", r"use\s+rand\b", r"\brand::|\bthread_rng\b"),
    Package("the crate regex", r"use\s+regex\b", r"\bRegex\b"),
    Package("the crate md5", r"use\s+md5\b", r"\bmd5::"),
)


def _program(parts: Parts) -> Source:
    lines, calls, mark = [_code(parts)], [], parts.mark
    for item in parts.private_tests():
        module = re.match(rf"{_ATTRIBUTES}(?:pub\s+)?mod\s", item.code)
        path = f"{item.name}{mark}::" if module else ""
        calls += [f"{path}{name}();" for name in re.findall(_TEST, item.code)]
        if item.name == "main":
            calls.append(f"main{mark}();")
        item = item.replace(r"#\[cfg\(test\)\]", "").replace(_TEST, r"pub fn \1")
        # An answer in the same program may have defined macros of these names.
        item = item.replace(_CHECKS, r"::std::\g<0>")
        lines.append(item.replace(r"(?<![\w:])assert!", f"assert{mark}!").text)
    lines.insert(0, _RUNNER.substitute(parts._asdict(), calls=" ".join(calls)))
    return Source(_LANGUAGE, "\n".join(lines))


def _code(parts: Parts) -> str:
    given, own, mark = _usable(parts.given), _usable(parts.own), parts.mark
    # Names that come by way of a glob give way to the answer's own, and to its imports.
    imports = [f"pub {item.text}" for item in given if item.code.startswith("use ")]
    others = [item for item in given if not item.code.startswith("use ")]
    return "\n".join(
        [f"mod given{mark} {{", *imports, "}", f"use given{mark}::*;", source_of(others + own)]
    )


def _tests_alone(parts: Parts) -> Source | None:
    head = parts.declared
    # A panic cannot be caught outside the library that it comes from.
    if not head or re.search(_GENERIC, head.code) or "catch_unwind" in words_of(parts.tests):
        return None
    if any(re.search(_STATE, item.code) for item in parts.given):
        return None
    names = [name for name, _ in _parameters(head)]
    loader = _LOADER.substitute(
        head=head.text, types=", ".join("_" for _ in names), arguments=", ".join(names)
    )
    return _program(parts._replace(own=[Item(loader, loader)]))


def _answer_alone(parts: Parts) -> Source:
    head, name = parts.declared, parts.entry_point
    assert head
    is_alike = any(item.header.removeprefix("pub") == head.header for item in parts.own)
    # The types of a generic function follow from those of the call, which a cast would hide.
    is_alike |= any(i.name == name and re.search(_GENERIC, i.head.code) for i in parts.own)
    arguments = [value if is_alike else _cast(value, kind) for value, kind in _parameters(head)]
    call = f"self::{name}({', '.join(arguments)})"
    if not is_alike:
        call = _cast(call, head.code.rpartition("->")[2].strip(), is_result=True)
    bridge = head.replace(rf"\A[\s\S]*?\bfn\s+{re.escape(name)}", f"pub fn call{parts.mark}").text
    export = '#[export_name = "rewardbox_answer"]'
    return Source(_LANGUAGE, f"{LIBRARY}{_code(parts)}{export}\n{bridge.strip()} {{ {call} }}\n")


def _parameters(head: Item) -> list[tuple[str, str]]:
    """The name and the type of each."""
    inside = re.sub(r"\)\s*(?:->(?![\s\S]*->)[\s\S]*)?\Z", "", head.code.partition("(")[2])
    _, *pieces = re.split(r"(?:\A|,)\s*(?:mut\s+)?(\w+)\s*:(?!:)", inside)
    return [
        (name, kind.strip(", \n")) for name, kind in zip(pieces[::2], pieces[1::2], strict=True)
    ]


def _cast(value: str, kind: str, *, is_result: bool = False) -> str:
    """A literal in the tests fits any kind of number, so an answer may choose another."""
    if re.fullmatch(_NUMBER, kind):
        is_exact = is_result and not kind.startswith("f")  # 2.5 must not pass for 2
        return _EXACTLY.substitute(value=value, kind=kind) if is_exact else f"{value} as _"
    if inner := re.fullmatch(rf"Vec<((?:Vec<)*{_NUMBER}>*)>", kind):
        each = _cast("x", inner[1], is_result=is_result)
        return f"{value}.into_iter().map(|x| {each}).collect::<Vec<_>>()"
    return f"{value}.into()" if kind == "String" and value.endswith(")") else value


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
    halves=Halves(_tests_alone, _answer_alone),
    packages=_CRATES,
)
