"""Function tests in JavaScript: statements that throw, or that call `console.assert`."""

import json
import re
from dataclasses import replace

from rewardbox_envs.function_tests.dialect import Dialect, Package, Parts, Source, template
from rewardbox_envs.function_tests.outline import Item, Syntax, callers_of, source_of, words_of
from rewardbox_envs.languages.builtin import JAVASCRIPT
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
_HARNESS = template("harness.js")
_BOUNDARY = json.dumps(template("boundary.js").template)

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


def _program(parts: Parts) -> Source:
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
    # The tests have their own copy of the starter, but for its variables, which both may change.
    given = [item for item in code[: len(parts.given)] if not _is_variable(item)]
    wanted = words_of(parts.tests + given) - {item.name for item in given}
    names = sorted({item.name for item in code} & wanted - {parts.entry_point})
    access = "".join(f"[() => {n}, ($$) => {n} = $$], " for n in [parts.entry_point, *names])
    classes = ", ".join(item.name for item in given if item.name and not _is_statement(item))
    tests = f"{source_of(given)};return [[{classes}], () => {{\n{tests}}}]"
    settings = {
        "answer": f"{source_of(code)};return [[{classes}], [{access}]]",
        "tests": tests,
        "names": [parts.entry_point, *names],
        "modules": re.findall(r"""\brequire\(["']([\w:/-]+)["']\)""", tests),
        "described": _described_methods(parts),
        "proof": str(parts.proof),
    }
    return Source(_LANGUAGE, _HARNESS.substitute(settings=json.dumps(settings), boundary=_BOUNDARY))


def _described_methods(parts: Parts) -> list[str]:
    """Those that the task asks for: any of a class, and otherwise those that it shows as code."""
    if any(re.search(rf"\bnew\s+{re.escape(parts.entry_point)}\b", i.code) for i in parts.tests):
        return sorted(words_of(parts.tests))
    shown = re.findall(rf"(?<![\w$])({NAME})[(`]", parts.description)
    return sorted({*shown} - words_of(parts.starter))


def _is_variable(item: Item) -> bool:
    changeable = rf"(?:let|var)\s(?![^=]*=\s*require\b)|const\s+{NAME}\s*=\s*(?:[\[{{]|new\b)"
    return bool(item.name and _is_statement(item) and re.match(changeable, item.code))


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
