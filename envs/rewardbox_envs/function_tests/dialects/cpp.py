"""Function tests in C++: a `main` that asserts or throws."""

import re
from dataclasses import replace

from rewardbox_envs.function_tests.dialect import Dialect, Package, Parts
from rewardbox_envs.function_tests.outline import Syntax, source_of
from rewardbox_envs.languages.builtin import CPP
from rewardbox_envs.languages.language import Language
from rewardbox_envs.languages.tokens import (
    CHARACTER,
    COMMENT,
    NAME,
    STRING,
)

_RAW_STRING = r'\bR"(?P<tag>\w{0,16}+)\((?>[^)]++|\)(?!(?P=tag)"))*+(?:\)(?P=tag)")?'
_MACRO = re.compile(rf"(?:#|%:)\s*+define\s++({NAME})")
_OPENSSL = r"#\s*include\s*<openssl/"
_SYNTAX = Syntax(
    literals=rf"{COMMENT}|{_RAW_STRING}|{STRING}|(?<![0-9a-fA-F]){CHARACTER}",
    ends=r"#(?>[^\n\\]++|\\[\s\S])*+|;|\}(?!\s*+[;,])",
    definition=(
        r"(?![^({]*\b(?:operator|struct|class \w++\s*+[{:]|namespace)\b)"
        rf"(?:[^#(){{}}=;]*?[\s*&>])?({NAME})\s*+\((?=[^{{]*+\{{)(?![\s\S]*;\Z(?<!\}};))"
    ),
)


def _variables(source: str) -> dict[str, str]:
    has_openssl = "<openssl/" in source and re.search(_OPENSSL, _SYNTAX.read(source).code)
    return {"PRECOMPILED": "yes", "LIBRARIES": "-lcrypto" if has_openssl else ""}


# The datasets' own judges do not optimise, and compiling is nearly all of the cost.
_LANGUAGE = replace(
    CPP,
    compile=CPP.compile.replace("-O2", "-O0") + " $LIBRARIES",
    prepare=CPP.prepare.replace("-O2", "-O0"),
    read_source=_variables,
)


def _program(parts: Parts) -> tuple[Language, str]:
    if not parts.tests:
        return _LANGUAGE, source_of(parts.given + parts.own) + "int main() {}\n"
    parts = _with_own_name(parts)
    code = source_of(parts.given + parts.own)
    spliced = _SYNTAX.read(code.replace("\\\n", "")).code
    macros = sorted({"NDEBUG", *_MACRO.findall(spliced)})
    lines = [code, *(f"#undef {name}" for name in macros), "#include <assert.h>"]
    arguments = ""
    for item in parts.private_tests():
        if item.name == "main":
            arguments = "" if re.search(r"\((?:void)?\)$", item.header) else "count, words"
            item = item.replace(r"\};?\Z", "return 0; }")  # only `main` may leave that out
        lines.append(item.text)
    lines.append(
        f"int main(int count, char** words) {{ if (main{parts.mark}({arguments})) return 1; "
        f'std::cout.flush(); std::puts("{parts.mark}"); }}'
    )
    return _LANGUAGE, "\n".join(lines) + "\n"


def _with_own_name(parts: Parts) -> Parts:
    """The tests call a renamed copy, since the library's `strlen` or `gcd` may fit them better."""
    name, own = re.escape(parts.entry_point), []
    call, renamed = rf"(?<![\w.:]){name}\b", rf"\g<0>{parts.mark}"
    for item in parts.own:
        own.append(item)
        is_declaration = item.code.endswith(";") and re.match(rf"[^(={{]*\b{name}\s*\(", item.code)
        if item.name == parts.entry_point or is_declaration:
            own.append(item.replace(rf"\A[^(]*?\b{name}(?=\s*\()", renamed))
    if len(own) == len(parts.own):
        return parts
    return parts._replace(own=own, tests=[item.replace(call, renamed) for item in parts.tests])


DIALECT = Dialect(
    syntax=_SYNTAX,
    defines=r"[\w>*&](?<!return)[\s*&]{1,80}+NAME\s*+\([^;{}]{0,600}\)[\w\s:<>,-]{0,80}+\{",
    main=r"\bmain\s*\(",
    stub="throw 0;",
    failed_test=r"Assertion .* failed|test case \d+ did not pass",
    program=_program,
    packages=(
        Package("Boost", r"#\s*include\s*<boost/", "", "/usr/include/boost", "libboost-dev"),
        Package("OpenSSL", _OPENSSL, "", "/usr/include/openssl", "libssl-dev"),
    ),
)
