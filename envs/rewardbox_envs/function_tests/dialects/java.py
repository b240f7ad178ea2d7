"""Function tests in Java: a class whose `main` asserts or throws."""

import re
from dataclasses import replace

from rewardbox_envs.function_tests.dialect import Dialect, Halves, Package, Parts, Source, template
from rewardbox_envs.function_tests.outline import Item, Syntax, source_of, words_of
from rewardbox_envs.languages.builtin import JAVA
from rewardbox_envs.languages.language import Language
from rewardbox_envs.languages.tokens import (
    COMMENT,
    JAVA_TEXT_BLOCK,
    NAME,
    QUOTED,
)

_ANNOTATIONS = r"(?>@[\w.]++(?:\([^()]*+\))?\s*+)*+"
_MAIN = r"\bvoid\s+main\s*\([^{]*\{"
_STANDARD_IMPORT = r"import\s++(?:static\s++)?javax?\."
# An answer runs first, and can tell the class loader to switch them off.
_ASSERTS_ARE_ON = "{ boolean on = false; assert on = true; if (!on) throw new AssertionError(); }"
_RUNNER, _BOUNDARY = template("Runner.java"), template("Boundary.java")

_TUPLES = Package(
    name="javatuples",
    imported=r"import\s+org\.javatuples\.",
    used=r"\b(?:Unit|Pair|Triplet|Quartet|Quintet|Sextet|Septet|Octet|Ennead|Decade)\b",
    path="/usr/share/java/javatuples.jar",
    debian="libjavatuples-java",
)
# The compiler that is kept warm has no class path.
_WITH_TUPLES = replace(
    JAVA,
    compile_server="",
    compile=(
        "javac -J-XX:+UseSerialGC -J-XX:TieredStopAtLevel=1 -J-XX:-UsePerfData -J-Xmx1g "
        f'-encoding UTF-8 -proc:none -nowarn -cp {_TUPLES.path} -d . "$@"'
    ),
    run=re.sub(r"\S*\$CACHE\S*", "", JAVA.run).replace("-cp .", f"-cp .:{_TUPLES.path}"),
    prepare="",
    reads=(*JAVA.reads, _TUPLES.path),
)


def _program(parts: Parts, boundary: str = "") -> Source:
    parts = _without_shadows(parts)
    tests = [item.replace(_MAIN, rf"\g<0> {_ASSERTS_ARE_ON}") for item in parts.private_tests()]
    mains = [item.name + parts.mark for item in tests if re.search(_MAIN, item.code)]
    calls = " ".join(f"{name}.main(words);" for name in mains)
    runner = _RUNNER.substitute(mark=parts.mark, calls=calls, proof=parts.proof)
    return Source(_language(parts), _source(parts.given + parts.own + tests) + boundary + runner)


def _without_shadows(parts: Parts) -> Parts:
    """If the task never speaks of a class that the tests name, they do not mean the answer's."""
    untold = words_of(parts.tests) - {*re.findall(NAME, parts.description)}
    names = "|".join(sorted(re.escape(item.name) for item in parts.own if item.name in untold))
    pattern, new = rf"(?<![\w$.])(?:{names})(?![\w$])", rf"\g<0>{parts.mark}_own"
    return (
        parts._replace(own=[item.replace(pattern, new) for item in parts.own]) if names else parts
    )


def _tests_alone(parts: Parts) -> Source | None:
    """The tests get a copy of the starter's class, in which the function calls the answer's."""
    name, mark = parts.entry_point, parts.mark
    home = next((i for i in parts.given if re.search(DIALECT.definition_of(name), i.code)), None)
    if not home:
        return None
    members = DIALECT.syntax.items(home.text[len(home.head.text) + 1 :])
    head = parts._replace(starter=members).declared
    # A field, a constructor or a nested type would have to be the same on both sides.
    heads = [member.head for member in members]
    if not head or not all(h.name and "(" in h.code and home.name not in h.words for h in heads):
        return None
    names = re.findall(r"(\w+)[\s\[\]]*[,)]", re.sub(r"<[^()]*?>(?=\s*[\w\[.])", " ", head.code))
    owner = "null" if "static" in head.words else "this"
    call = f"Boundary{mark}.call({owner}, new Object[] {{{', '.join(names)}}});"
    bridge = f"{head.text} {{ {'' if 'void' in head.words else 'return'} {call} }}"
    helpers = source_of([member for member in members if member.name not in (name, "main")])
    copy = DIALECT.syntax.items(f"{home.head.text} {{\n{helpers}{bridge}\n}}")
    given = [item for item in parts.given if item is not home]
    types = re.findall(rf"\b(?:class|enum|record)\s+({NAME})", "".join(i.code for i in given))
    boundary = _BOUNDARY.substitute(mark=mark, home=home.name, name=name, types=" ".join(types))
    return _program(parts._replace(given=given, tests=copy + parts.tests), boundary)


def _answer_alone(parts: Parts) -> Source:
    return Source(_language(parts), _source(parts.given + parts.own))


def _language(parts: Parts) -> Language:
    return _WITH_TUPLES if _has_tuples(parts.given + parts.own + parts.tests) else JAVA


def _has_tuples(items: list[Item]) -> bool:
    return _TUPLES.is_installed and _TUPLES.is_needed_by(items)


def _source(items: list[Item]) -> str:
    types = [item for item in items if not re.match(r"(?:import|package)\s", item.code)]
    used = words_of(types) | {"*"}
    # Other packages are not there, and are mostly imported for an answer's own tests.
    available = f"{_STANDARD_IMPORT}|{_TUPLES.imported}" if _has_tuples(items) else _STANDARD_IMPORT
    imports = [item for item in items if re.match(available, item.code)]
    imports = [item for item in imports if item.code.rpartition(".")[2].strip("; ") in used]
    # A file has one public class, which is ours.
    return source_of(imports + [item.replace(r"\Apublic\s", "") for item in types])


DIALECT = Dialect(
    syntax=Syntax(
        literals=rf"{COMMENT}|{JAVA_TEXT_BLOCK}|{QUOTED}",
        ends=r";|\}(?!\s*+[;,])",
        definition=(
            rf"{_ANNOTATIONS}(?:(?:[\w-]++\s++)*?(?:class|interface|enum|record)\s++({NAME})"
            rf"|[^(){{}}=;]*?[\s>\]]({NAME})\s*+\()"
        ),
    ),
    defines=r"[\w>\]](?<!return)\s{1,80}+NAME\s*+\([^;{}]{0,600}\)[\w\s.,]{0,200}+\{",
    main=_MAIN,
    stub="throw new Error();",
    failed_test=r"java\.lang\.AssertionError|test case \d+ did not pass",
    program=_program,
    halves=Halves(_tests_alone, _answer_alone),
    packages=(_TUPLES,),
    in_class=True,
)
