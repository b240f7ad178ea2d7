"""The snippets in the README and the docs run as they are written."""

import functools
import os
import re
import shlex
import shutil
import sys
from importlib import metadata

import pytest

from rewardbox import load_tasks
from support import REWARDBOX, ROOT, good_reply, run
from support.frameworks import SWIFT_PYTHON
from support.serving import served

PAGES = [
    *sorted(ROOT.glob("*.md")),
    ROOT / "examples/README.md",
    *sorted((ROOT / "docs").glob("*.md")),
]
# These need a client, a GPU or a folder of their own input, and have tests of their own.
NEED_MORE = ("openrlhf", "mine", "tuned", "kernelbench", "autotune", "serve", "eval", "prepare")
FRAMEWORK_IMPORT = re.compile(r"^from (trl|lm_eval|rewardbox_swift|rewardbox_skyrl) import", re.M)
TUTORIAL = ROOT / "docs/tutorial.md"


def snippets(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", page.read_text(), re.M | re.S)


def plain_snippets(page):
    return [code for code in snippets(page, "python") if not FRAMEWORK_IMPORT.search(code)]


@pytest.fixture(autouse=True)
def in_a_clone(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", [*filter(plain_snippets, PAGES)], ids=lambda page: page.name)
def test_python(page, request):
    if page.name == "hub.md":
        request.getfixturevalue("hub")
    if page.name == "kernels.md":
        pytest.importorskip("triton")
    if page.name == "serving.md":
        return check_against_a_server(page)
    names = {"__name__": "snippet"}
    for code in plain_snippets(page):
        exec(code, names)


def check_against_a_server(page):
    """On free ports, and in a process of its own, since the page sets up logging."""
    with served("mine=examples/tasks.jsonl") as server:
        code = "\n".join(plain_snippets(page)).replace("tcp://127.0.0.1:5555", server.tcp)
        done = run(sys.executable, "-c", code.replace("http://127.0.0.1:8000", server.http))
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    "command",
    [
        line
        for page in PAGES
        if page != TUTORIAL
        for block in snippets(page, "sh")
        for line in block.splitlines()
        if line.startswith("rewardbox ") and line.split()[1] not in NEED_MORE
    ],
)
def test_commands(command):
    if ".parquet" in command:
        pytest.importorskip("pyarrow")
    done = run(REWARDBOX, *shlex.split(command)[1:])
    assert done.returncode == 0, done.stderr
    assert "unscored" not in done.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"^```.*?^```$", "", page.read_text(), flags=re.M | re.S)
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        text = (page.parent / path if path else page).read_text(errors="replace")
        headings = [re.sub(r"[^\w -]", "", h).lower() for h in re.findall(r"^#+ (.*)", text, re.M)]
        assert not anchor or anchor.replace("-", " ") in [h.replace("-", " ") for h in headings]


def test_the_rows_that_the_datasets_page_shows(tmp_path, scorer):
    (tmp_path / "own.jsonl").write_text(snippets(ROOT / "docs/datasets.md", "json")[0])
    tasks = [*load_tasks("own.jsonl").values()]
    assert [task.kind for task in tasks] == ["function", "stdio", "maths"]
    assert scorer.run_batch(tasks, [*map(good_reply, tasks)]).passed == 3


def test_the_demo_prints_what_the_readme_shows():
    *lines, timing = run(sys.executable, "examples/demo.py").stdout.splitlines()
    assert lines == snippets(ROOT / "README.md", "text")[0].splitlines()[:-1]
    assert max(map(len, [*lines, timing])) <= 80
    assert [" 0.00" in line for line in lines if "cheat" in line] == [True] * 5


@pytest.mark.framework
def test_the_tutorial_prints_what_it_shows():
    """All but the install, and with one short step of training."""
    blocks = re.findall(r"^```(sh|text)\n(.*?)^```$", TUTORIAL.read_text(), re.M | re.S)
    variables = os.environ | {"PATH": f"{REWARDBOX.parent}:{os.environ['PATH']}"}
    for language, text in blocks[1:]:
        if language == "sh":
            brief = text.replace("_length=64", "_length=2").replace("max_steps=3", "max_steps=1")
            done = run("bash", "-c", brief, env=variables)
            assert done.returncode == 0 or "weak_tests" in done.stdout, done.stderr[-3000:]
        else:
            assert all(paragraph in done.stdout for paragraph in text.split("\n\n"))


@pytest.mark.framework
def test_the_snippets_that_register_an_adapter():
    for page, python in {"skyrl": sys.executable, "swift": SWIFT_PYTHON}.items():
        [script] = snippets(ROOT / f"docs/{page}.md", "python")
        done = run(python, "-c", script)
        assert done.returncode == 0, done.stderr[-3000:]


@pytest.mark.framework
def test_the_lm_eval_snippet():
    [script] = snippets(ROOT / "docs/lm-eval.md", "python")
    exec(script, {"__name__": "snippet"})


@pytest.mark.framework
def test_the_openrlhf_flags_are_those_of_its_release():
    source = (
        metadata.distribution("openrlhf").locate_file("openrlhf/cli/train_ppo_ray.py").read_text()
    )
    flags = re.findall(r"--\w+\.[\w.]+", (ROOT / "docs/openrlhf.md").read_text())
    assert flags
    assert [flag for flag in flags if f'"{flag}"' not in source] == []


@pytest.mark.framework
def test_the_readmes_training_script(monkeypatch, capsys):
    import trl

    small = {"max_steps": 1, "num_generations": 2, "per_device_train_batch_size": 2}
    small |= {"max_completion_length": 8, "logging_steps": 1, "save_strategy": "no", "bf16": False}
    monkeypatch.setattr(trl, "GRPOConfig", functools.partial(trl.GRPOConfig, use_cpu=True, **small))
    [script] = filter(FRAMEWORK_IMPORT.search, snippets(ROOT / "README.md", "python"))
    exec(script, {"__name__": "snippet"})
    assert "'rewardbox/unscored': '0'" in capsys.readouterr().out


def test_the_worked_kind_is_quoted_as_it_is():
    source = "".join(path.read_text() for path in (ROOT / "examples/own_kind").rglob("*.py"))
    excerpts = re.findall(r"```py\n(.*?)```", (ROOT / "CONTRIBUTING.md").read_text(), re.S)
    assert len(excerpts) == 2 and all(excerpt in source for excerpt in excerpts)
