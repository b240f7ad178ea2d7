"""Function tests in Java: a class whose `main` asserts or throws."""

import re
from dataclasses import replace

from rewardbox_envs.function_tests.dialect import Dialect, Package, Parts
from rewardbox_envs.function_tests.outline import Syntax, source_of, words_of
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


def _program(parts: Parts) -> tuple[Language, str]:
    tests = [item.replace(_MAIN, rf"\g<0> {_ASSERTS_ARE_ON}") for item in parts.private_tests()]
    items = parts.given + parts.own + tests
    has_tuples = _TUPLES.is_installed and _TUPLES.is_needed_by(items)
    types = [item for item in items if not re.match(r"(?:import|package)\s", item.code)]
    used = words_of(types) | {"*"}
    # Other packages are not there, and are mostly imported for an answer's own tests.
    available = f"{_STANDARD_IMPORT}|{_TUPLES.imported}" if has_tuples else _STANDARD_IMPORT
    imports = [item for item in items if re.match(available, item.code)]
    imports = [item for item in imports if item.code.rpartition(".")[2].strip("; ") in used]
    # A file has one public class, which is ours.
    types = [item.replace(r"\Apublic\s", "") for item in types]
    mains = [item.name + parts.mark for item in tests if re.search(_MAIN, item.code)]
    calls = [f"{name}.main(words);" for name in mains]
    runner = (
        f"public class Run{parts.mark} {{ public static void main(String[] words) throws Throwable "
        f'{{ {" ".join(calls)} java.lang.System.out.println("{parts.mark}"); }} }}\n'
    )
    return _WITH_TUPLES if has_tuples else JAVA, source_of(imports + types) + runner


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
    packages=(_TUPLES,),
    in_class=True,
)
