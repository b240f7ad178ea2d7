"""Function tests in C++: a `main` that asserts or throws."""

import re
from dataclasses import replace

from rewardbox_envs.function_tests.dialect import (
    LIBRARY,
    Dialect,
    Halves,
    Package,
    Parts,
    Source,
    template,
)
from rewardbox_envs.function_tests.outline import Item, Syntax, source_of
from rewardbox_envs.languages.builtin import CPP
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
    # What a library defines, even under a name such as `memcmp`, is seen only by that library.
    library = "-shared -Wl,-Bsymbolic,-z,defs -o answer.so"
    return {
        "PRECOMPILED": "yes",
        "LIBRARIES": "-lcrypto" if has_openssl else "",
        "OUTPUT": library if source.startswith(LIBRARY) else "-o main",
    }


# The datasets' own judges do not optimise, and compiling is nearly all of the cost.
_FLAGS = "-O0 -fPIC"
_LANGUAGE = replace(
    CPP,
    compile=CPP.compile.replace("-O2", _FLAGS).replace("-o main", "$OUTPUT") + " -ldl $LIBRARIES",
    prepare=CPP.prepare.replace("-O2", _FLAGS),
    read_source=_variables,
)
_ASSERT = template("assert.cpp").template
_RUNNER, _LOADER, _BRIDGE = map(template, ("runner.cpp", "loader.cpp", "bridge.cpp"))
_HOLDS_NO_STATE = r"#|;|(?:using|typedef|struct|class|enum|(?:static )?const(?:expr)?|template)\b"


def _program(parts: Parts) -> Source:
    if not parts.tests:
        return Source(_LANGUAGE, source_of(parts.given + parts.own) + "int main() {}\n")
    own, name = _with_own_name(parts)
    return _with_tests(parts, source_of(parts.given + own), name)


def _tests_alone(parts: Parts) -> Source | None:
    declaration = _declaration(parts)
    others = [item for item in parts.given if not item.name]
    if not declaration or not all(re.match(_HOLDS_NO_STATE, item.code) for item in others):
        return None
    loader = _LOADER.substitute(declaration=declaration, mark=parts.mark)
    return _with_tests(parts, source_of(parts.given) + loader, f"answer{parts.mark}")


def _answer_alone(parts: Parts) -> Source:
    own, name = _with_own_name(parts)
    # The declaration comes first, where `#define int long long` does not change it.
    code = f"{source_of(parts.given)}{_declaration(parts)}\n{source_of(own)}"
    return Source(
        _LANGUAGE, LIBRARY + _without_macros(code) + _BRIDGE.substitute(name=name, mark=parts.mark)
    )


def _declaration(parts: Parts) -> str:
    """The starter's function under a name of ours, from which to take its type."""
    head = parts.declared
    name = rf"\b{re.escape(parts.entry_point)}(?=\s*\()"
    return f"{head.replace(name, f'declared{parts.mark}').text};" if head else ""


def _with_tests(parts: Parts, code: str, name: str) -> Source:
    lines, arguments = [_without_macros(code), _ASSERT], ""
    for item in parts.private_tests():
        if re.match(r"#\s*include\s*<c?assert\b", item.code):
            continue
        if item.name == "main":
            arguments = "" if re.search(r"\((?:void)?\)$", item.header) else "count, words"
            item = item.replace(r"\};?\Z", "return 0; }")  # only `main` may leave that out
        lines.append(item.replace(rf"(?<![\w.:]){re.escape(parts.entry_point)}\b", name).text)
    lines.append(_RUNNER.substitute(parts._asdict(), arguments=arguments))
    return Source(_LANGUAGE, "\n".join(lines))


def _without_macros(code: str) -> str:
    spliced = _SYNTAX.read(code.replace("\\\n", "")).code
    return code + "".join(f"\n#undef {name}\n" for name in sorted({*_MACRO.findall(spliced)}))


def _with_own_name(parts: Parts) -> tuple[list[Item], str]:
    """A renamed copy is called, since the library's `strlen` or `gcd` may fit a call better."""
    name, own = re.escape(parts.entry_point), []
    for item in parts.own:
        own.append(item)
        is_declaration = item.code.endswith(";") and re.match(rf"[^(={{]*\b{name}\s*\(", item.code)
        if item.name == parts.entry_point or is_declaration:
            own.append(item.replace(rf"\A[^(]*?\b{name}(?=\s*\()", rf"\g<0>{parts.mark}"))
    return own, parts.entry_point + (parts.mark if len(own) > len(parts.own) else "")


DIALECT = Dialect(
    syntax=_SYNTAX,
    defines=r"[\w>*&](?<!return)[\s*&]{1,80}+NAME\s*+\([^;{}]{0,600}\)[\w\s:<>,-]{0,80}+\{",
    main=r"\bmain\s*\(",
    stub="throw 0;",
    failed_test=r"Assertion .* failed|test case \d+ did not pass",
    program=_program,
    halves=Halves(_tests_alone, _answer_alone),
    packages=(
        Package("Boost", r"#\s*include\s*<boost/", "", "/usr/include/boost", "libboost-dev"),
        Package("OpenSSL", _OPENSSL, "", "/usr/include/openssl", "libssl-dev"),
    ),
)
