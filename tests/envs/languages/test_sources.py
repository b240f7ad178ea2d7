"""Reading replies and sources."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rewardbox.authoring import answer_of
from rewardbox_envs.languages import java, precompiled
from rewardbox_envs.languages.builtin import CPP, JAVASCRIPT
from rewardbox_envs.languages.catalogue import find_name
from rewardbox_envs.languages.sources import find_source

PROGRAM = '#include <cstdio>\nint main() {\n  puts("1");\n}\n'
DRAFT = "int main() { return 1; }\n"
PIECES = ["class ", "public ", "A", "$", "{", "}", '"', '"""', "'", "/*", "*/", "//", "\n", "\\"]
PIECES += ["void main(", "String", "package ", ".", ";", " ", "-", "/", "é"]


@pytest.mark.parametrize(
    "reply",
    [
        f"```cpp\n{PROGRAM}```",
        f"So:\n```C++\n{PROGRAM}```\nFor this input:\n```\n1 2\n```",
        f"```c++17\n{PROGRAM}```\nRun it:\n```bash\ng++ main.cpp;\n```",
        f"```c\n{PROGRAM}```",
        f"```solution.cpp\n{PROGRAM}```",
        f"```\n{PROGRAM}```\nIt prints:\n```\n1\n```",
        f"```cpp\n{DRAFT}```\nBetter:\n```cpp\n{PROGRAM}```\nNote this line:\n```cpp\nputs(x);\n```",
        f"```cpp\n{PROGRAM}```\nOr else:\n```cpp\nint main() {{\n  int cut",
        f"<think>```cpp\n{DRAFT}```</think>\n```cpp\n{PROGRAM}```".replace("\n", "\r\n"),
        PROGRAM,
        f"{PROGRAM}```",
        f"Here is the code:\n{PROGRAM}This runs in O(1)",
        f"**Solution**\n\n{PROGRAM}For example:\n```\n1 2\n```",
        f"```cpp\n{PROGRAM}```\n```cpp\nint main() {{\n  // ...\n}}\n```",
        f"```cpp\n{PROGRAM}```\n```cpp\n// in main(), loop\nsolve();\n```",
        f"```cpp\n{PROGRAM}```\nIn C:\n```c\n{DRAFT}```",
        f"```cpp\nx = 1;\n```\n```\n{PROGRAM}```",
    ],
)
def test_the_last_whole_program_is_the_answer(reply):
    assert answer_of(reply, lambda text: find_source(text, CPP)).strip() == PROGRAM.strip()


@pytest.mark.parametrize(
    "reply", ["I cannot solve this.", "```python\nprint(1)\n```", "```\n1 2\n```", "```cpp\n\n```"]
)
def test_other_replies_have_no_answer(reply):
    assert find_source(reply, CPP) is None


def test_unfenced_code_keeps_its_first_line():
    assert find_source("Here:\nint main()\n{\n}\nDone.", CPP) == "int main()\n{\n}\n"


@pytest.mark.parametrize(
    ("spelling", "name"),
    [
        (" C++17 ", "cpp"),
        ("GNU C++20", "cpp"),
        ("C++17 (GCC 7-32)", "cpp"),
        ("GNU C11", "c"),
        ("Java 8", "java"),
        ("golang", "go"),
        ("PyPy 3", "python"),
        ("python2", None),
        ("c#", None),
    ],
)
def test_spellings(spelling, name):
    assert find_name(spelling) == name


@pytest.mark.parametrize(
    ("start", "is_precompiled"),
    [
        ("", True),
        ("/* a */ // b\n#include <vector>\n# include<assert.h>\n", True),
        ("#define int long\n", False),
        ("#pragma GCC optimize(3)\n", False),
        ("#include <windows.h>\n", False),
        ("// joined \\\n", False),
        ("/* ", False),
        ("#if 0\n", False),
    ],
)
def test_only_comments_and_standard_headers_may_precede_the_header(start, is_precompiled):
    assert bool(precompiled.variables(f"{start}#include <bits/stdc++.h>\n")) == is_precompiled


@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join))
def test_a_java_source_names_no_path_or_option(source):
    for name in java.variables(source).values():
        assert name and "/" not in name and name[0] not in "-@" and name.split() == [name]


@given(st.text("{}\"'/ classpublicA", max_size=30))
def test_comments_hide_nothing_from_java(noise):
    comment = f"// {noise}\n/* {noise} *//* */"
    source = f"{comment} public class A {{ {comment} static void main(String[] x) {{}} }}"
    assert java.variables(source) == {"PUBLIC_CLASS": "A", "MAIN_CLASS": "A"}


@pytest.mark.parametrize(
    ("source", "suffix"),
    [
        ("// It's a module.\nimport fs from 'fs'", "mjs"),
        ("/*\nimport nothing\n*/\nrequire('fs')", "js"),
        ("require('fs').writeSync(1, `\nimport os\n`)", "js"),
    ],
)
def test_only_a_real_import_makes_a_module(source, suffix):
    assert JAVASCRIPT.variables_of(source) == {"SUFFIX": suffix}
