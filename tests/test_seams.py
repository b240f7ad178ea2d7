"""Rules about the source that import-linter cannot hold."""

import ast
import re
from collections import Counter
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path

from support import ROOT

SOURCES = {
    path: path.read_text()
    for folder in ("core", "envs", "plugins")
    for path in (ROOT / folder).rglob("*.py")
}


def private_names_of(source):
    return set(re.findall(r"(?:def |self\.)(_[a-z]\w*)", source))


def test_no_module_uses_the_underscored_members_of_another():
    ours = set().union(*map(private_names_of, SOURCES.values()))
    ours -= {
        "_shutdown",
        "_exit",
        "_replace",
        "_fields",
        "_make",
        "_asdict",
    }  # the standard library has these too
    uses = [
        f"{path.relative_to(ROOT)}:{node.lineno} {node.attr}"
        for path, source in SOURCES.items()
        for foreign in [ours - private_names_of(source)]
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Attribute) and node.attr in foreign
        if ast.unparse(node.value) not in ("self", "cls", "super()")
    ]
    assert uses == []


def test_each_wing_of_core_explains_itself():
    top = [path for path in (ROOT / "core/rewardbox").iterdir() if path.name != "__pycache__"]
    for wing in filter(lambda path: path.is_dir(), top):
        guide = ast.get_docstring(ast.parse((wing / "__init__.py").read_text()))
        assert "Read " in guide, wing


_PATTERN_PARTS = re.compile(
    r"\\.|\[\^?\]?(?:\\.|[^]\\])*\]|\((?:\?>)?|\)(?:(?:[*+?]|\{[\d,]+\})\+)?"
)


def repeats_a_plain_group_possessively(pattern):
    openings = []
    for part in _PATTERN_PARTS.findall(pattern):
        if part.startswith("("):
            openings.append(part)
        elif part.startswith(")") and openings and openings.pop() == "(" and part != ")":
            return True
    return False


def test_a_group_that_repeats_possessively_is_atomic():
    """Before Python 3.11.5, and so on Debian 12, `(?:ab?c)*+` takes the last "a" of "aca" too."""
    assert repeats_a_plain_group_possessively(r"x(?:[(]\(a)*+")
    assert not repeats_a_plain_group_possessively(r"(?>(?:a)b)*+(?:c)+")
    found = [
        f"{path.relative_to(ROOT)}:{node.lineno}"
        for path, source in SOURCES.items()
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Constant | ast.JoinedStr)
        if repeats_a_plain_group_possessively(text_of(node))
    ]
    assert found == []


def text_of(node):
    """A letter stands for each field of an f-string, so that `[{marks}]` is still a whole class."""
    parts = node.values if isinstance(node, ast.JoinedStr) else [node]
    values = [part.value if isinstance(part, ast.Constant) else "x" for part in parts]
    return "".join(v.decode("latin-1") if isinstance(v, bytes) else str(v) for v in values)


def test_no_folder_of_source_has_over_fifteen_modules():
    paths = [*SOURCES, *(ROOT / "benchmarks").rglob("*.py")]
    sizes = Counter(path.parent.relative_to(ROOT) for path in paths if path.stem != "__init__")
    assert {folder: size for folder, size in sizes.items() if size > 15} == {}


def test_each_kind_is_the_task_file_of_a_folder_of_its_own():
    kinds = [
        point.module for point in entry_points(group="rewardbox.kinds") if point.name != "moves"
    ]
    folders = [Path(find_spec(module).origin).parent for module in kinds]
    assert len(set(folders)) == len(kinds) > 10
    for folder in folders:
        assert (folder / "task.py").exists(), folder
        assert "`task`" in ast.get_docstring(ast.parse(SOURCES[folder / "__init__.py"])), folder
