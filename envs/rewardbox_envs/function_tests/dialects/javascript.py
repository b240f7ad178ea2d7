"""Function tests in JavaScript: statements that throw, or that call `console.assert`."""

import re
from dataclasses import replace
from pathlib import Path
from string import Template

from rewardbox_envs.function_tests.dialect import Dialect, Package, Parts
from rewardbox_envs.function_tests.outline import Item, Syntax, callers_of, source_of
from rewardbox_envs.languages.builtin import JAVASCRIPT
from rewardbox_envs.languages.language import Language
from rewardbox_envs.languages.tokens import (
    COMMENT,
    JAVASCRIPT_TEMPLATE,
    NAME,
    QUOTED,
)

_MODULES = "/usr/share/nodejs"
_LANGUAGE = replace(
    JAVASCRIPT,
    reads=(*JAVASCRIPT.reads, _MODULES),
    environment=(*JAVASCRIPT.environment, ("NODE_PATH", _MODULES)),
)
_HARNESS = Template(Path(__file__).with_name("harness.js").read_text())

# A slash starts a pattern only where a value cannot have ended.
_PATTERN = (
    r"(?:(?<=[(,=:\[!&|?>])|(?<=[(,=:\[!&|?>] )|(?<=return )|(?<=  ))"
    r"/(?! )(?>[^/\\\[\n]|\\.|\[(?>[^\]\\\n]|\\.){0,200}+\]){1,300}+/"
)
_GOES_ON = r"\s{0,200}+(?:[.?:,{=*&|+-](?![+-])|(?:else|catch|finally)\b)"
_EXPORT = r"(?:export\s++(?:default\s++)?)?"
_DECLARES = r"(?:async\s++)?(?:function[\s*]++|(?:class|const|let|var)\s++)"
_FUNCTION = re.compile(
    rf"{_EXPORT}(?:(?:async\s++)?function\b|class\b"
    rf"|\w++\s++{NAME}\s*+=\s*+(?:async\s*+)?(?:function\b|(?:\([^()]*+\)|{NAME})\s*+=>))"
)
_TAKES_NOTHING = (
    rf"(?:\w++\s++{NAME}\s*+=\s*+)?(?:async\s*+)?(?:function\b\s*+(?:{NAME})?\s*+)?\(\s*+\)"
)


def _is_statement(item: Item) -> bool:
    return not _FUNCTION.match(item.code)


def _program(parts: Parts) -> tuple[Language, str]:
    code = [item.replace(rf"\A{_EXPORT}", "") for item in parts.given + parts.own]
    # Some tests of HumanEval-X are a function that nothing calls.
    callers = callers_of(parts.entry_point, parts.tests)
    calls = [
        f"{item.name}();\n"
        for item in parts.tests
        if item.name in callers and re.match(_TAKES_NOTHING, item.code)
        if not any(item.name in other.words for other in parts.tests if other is not item)
    ]
    tests = source_of(parts.tests) + "".join(calls)
    modules = re.findall(r"""\brequire\((["'][\w:/-]+["'])\)""", tests)
    return _LANGUAGE, _HARNESS.substitute(
        answer=source_of(code), tests=tests, modules=", ".join(modules), mark=parts.mark
    )


DIALECT = Dialect(
    syntax=Syntax(
        literals=rf"{COMMENT}|{JAVASCRIPT_TEMPLATE}|{QUOTED}|{_PATTERN}",
        ends=rf"""(?:;|(?:\}}|(?<=[\w$")\]])|(?<=\+\+|--))(?= *+$))(?!{_GOES_ON})""",
        definition=rf"{_EXPORT}{_DECLARES}({NAME})",
    ),
    defines=r"\b(?:function[\s*]{1,80}+NAME\s*+\(|(?:const|let|var)\s{1,80}+NAME\s*+=)",
    main=rf"\A(?:{_TAKES_NOTHING}|(?!{_FUNCTION.pattern})[^(]*+\()",
    stub="",
    # The message with which most of MBXP's tests fail names an `x` that they never define.
    failed_test=r"AssertionError|Error at \d+th assert|ReferenceError: x is not defined",
    program=_program,
    packages=(
        Package("lodash", r""".*require\(["']lodash""", "", f"{_MODULES}/lodash", "node-lodash"),
    ),
    is_statement=_is_statement,
)
