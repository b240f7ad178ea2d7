"""Rules about the source that import-linter cannot hold."""

import ast
import re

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


def test_the_top_of_core_is_small_and_each_wing_explains_itself():
    top = [path for path in (ROOT / "core/rewardbox").iterdir() if path.name != "__pycache__"]
    assert len([path for path in top if path.name != "py.typed"]) <= 18
    for wing in filter(lambda path: path.is_dir(), top):
        guide = ast.get_docstring(ast.parse((wing / "__init__.py").read_text()))
        assert "Read " in guide, wing
