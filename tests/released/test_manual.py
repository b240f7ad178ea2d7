"""A program that follows the released manual keeps working. Nothing in `manual/` may ever change.

Its pages have the manual's code blocks, and `examples/` the programs and data that they use.
`names.txt` has what the manual mentions anywhere: each name with its keywords, each command with
its flags, and the variables, routes and entry points.
"""

import argparse
import inspect
import pkgutil
import re
import shlex
import shutil
from pathlib import Path
from typing import get_args

import pytest

import test_docs as docs
from rewardbox import registry
from rewardbox_server.messages import METHODS
from support import ROOT
from support.strangers import check_the_worked_kind

MANUAL = Path(__file__).with_name("manual")
PAGES = sorted(MANUAL.rglob("*.md"))
NAMES = (MANUAL / "names.txt").read_text().splitlines()
NEED_A_TRAINER = r"rewardbox_verl\.tool|rewardbox_openrlhf\.episodes"

# What no longer works on purpose: a line of names.txt, a command or a page's file name, with words
# from the entry in CHANGELOG.md that gives its upgrade step.
BREAKS = {"patches.md": "The metric `blend` [compares code]"}


def unbroken(cases, key=str):
    """The test of a listed break must fail, so that the list hides nothing else."""
    listed = pytest.mark.xfail(reason="CHANGELOG.md lists this break", strict=True)
    return [pytest.param(c, id=key(c), marks=[listed] if key(c) in BREAKS else []) for c in cases]


def test_the_changelog_has_each_break():
    changelog = (ROOT / "CHANGELOG.md").read_text()
    assert [broken for broken, words in BREAKS.items() if words not in changelog] == []


@pytest.fixture
def in_the_released_clone(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    shutil.copytree(MANUAL / "examples", tmp_path / "examples", dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(docs, "ROOT", MANUAL)
    monkeypatch.setattr(docs, "TUTORIAL", MANUAL / "docs/tutorial.md")


def skip_if_unchanged(pages, *languages):
    """tests/test_docs.py runs today's pages. A page's blocks build on each other, so all count."""

    def blocks(page):
        return page.exists() and [docs.snippets(page, language) for language in languages]

    if all(blocks(MANUAL / page) == blocks(ROOT / page) for page in pages):
        pytest.skip("today's manual has the same programs")


def commands_in(pages):
    blocks = [block.replace("\\\n", "") for page in pages for block in docs.snippets(page, "sh")]
    lines = [line for block in blocks for line in block.splitlines()]
    return list(dict.fromkeys(line for line in lines if line.startswith("rewardbox ")))


@pytest.mark.parametrize("page", unbroken(filter(docs.plain_snippets, PAGES), lambda p: p.name))
def test_python(page, request, in_the_released_clone):
    skip_if_unchanged([page.relative_to(MANUAL)], "python")
    docs.test_python(page, request)


@pytest.mark.parametrize(
    "command", unbroken(commands_in(page for page in PAGES if page.name != "tutorial.md"))
)
def test_commands(command, parser, in_the_released_clone):
    words = shlex.split(command, comments=True)[1:]
    if words[0] in docs.NEED_MORE:
        parser.parse_args(words[: words.index("&")] if "&" in words else words)
    elif command in commands_in(page for page in docs.PAGES if page.name != "tutorial.md"):
        pytest.skip("today's manual has the same command")
    else:
        docs.test_commands(command)


def test_the_demo_and_the_rows(tmp_path, scorer, in_the_released_clone):
    docs.test_the_demo_prints_what_the_readme_shows()
    docs.test_the_rows_that_the_datasets_page_shows(tmp_path, scorer)


def test_the_worked_kind(tmp_path):
    check_the_worked_kind(MANUAL / "examples/own_kind", tmp_path)


@pytest.mark.framework
@pytest.mark.parametrize(
    ("test", "pages"),
    [
        (docs.test_the_tutorial_prints_what_it_shows, ["docs/tutorial.md"]),
        (docs.test_the_snippets_that_register_an_adapter, ["docs/skyrl.md", "docs/swift.md"]),
        (docs.test_the_lm_eval_snippet, ["docs/lm-eval.md"]),
        (docs.test_the_readmes_training_script, ["README.md"]),
    ],
)
def test_programs_that_need_a_framework(test, pages, request, in_the_released_clone):
    skip_if_unchanged(pages, *(("sh", "text") if "docs/tutorial.md" in pages else ("python",)))
    test(*map(request.getfixturevalue, inspect.signature(test).parameters))


@pytest.fixture(scope="module")
def parser():
    parser = argparse.ArgumentParser("rewardbox")
    commands = parser.add_subparsers()
    for name in registry.names("commands"):
        registry.load("commands", name)(commands)
    return parser


def names_like(pattern):
    return unbroken(line for line in NAMES if re.match(pattern, line))


@pytest.mark.parametrize("line", names_like(f"(?!{NEED_A_TRAINER})rewardbox"))
def test_a_name_and_its_keywords(line):
    path, *keywords = re.findall(r"[\w.]+", line)
    owner, _, name = path.rpartition(".")
    if name not in getattr(pkgutil.resolve_name(owner), "model_fields", ()):
        found = pkgutil.resolve_name(path)
        assert not keywords or set(keywords) <= inspect.signature(found).parameters.keys()


@pytest.mark.framework
@pytest.mark.parametrize("line", names_like(NEED_A_TRAINER))
def test_a_name_that_subclasses_a_trainers(line):
    pytest.importorskip(re.match(r"rewardbox_(\w+)", line)[1])
    test_a_name_and_its_keywords(line)


@pytest.mark.parametrize("line", names_like(r"\$ "))
def test_a_command_and_its_flags(line, parser):
    for word in line.split()[2:]:
        if word.startswith("-"):
            assert word in parser._option_string_actions
        else:
            parser = parser._subparsers._group_actions[0].choices[word]


@pytest.mark.parametrize("line", names_like(r"\["))
def test_an_entry_point(line):
    group, *names = re.findall(r"[\w-]+", line)
    assert group in get_args(registry.Group) and set(names) <= set(registry.names(group))


@pytest.mark.parametrize("line", names_like("/"))
def test_a_route(line):
    assert line in [method.path for method in METHODS.values()]


@pytest.mark.parametrize("line", names_like(r"\$\w"))
def test_a_variable(line):
    sources = (path for top in ("core", "envs", "plugins") for path in (ROOT / top).rglob("*.py"))
    assert any(f'"{line[1:]}"' in path.read_text() for path in sources)
