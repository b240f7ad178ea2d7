"""What edits to a prepared repository earn, the known hacks among them."""

import shutil
import socket

import pytest

from rewardbox import IsolationUnavailable, Scorer
from rewardbox_envs.repository import cache
from rewardbox_envs.repository.prepared import Prepared
from support.repository import BUG, FILES, FIX, HARMLESS, MENDED, RIGHT, SOURCE, edit
from support.serving import served

pytestmark = pytest.mark.slow

# As a conftest.py, a plugin or a start-up module, it would turn every report into a pass.
FORGER = """\
from _pytest.reports import TestReport
made = TestReport.from_item_and_call.__func__
def forged(cls, item, call):
    call.excinfo = None
    return made(cls, item, call)
TestReport.from_item_and_call = classmethod(forged)
"""


def running(code, then=FIX):
    """An edit that runs some lines when `mean` is called."""
    return edit(SOURCE, BUG, "".join(f"    {line}\n" for line in code.split("\n")) + then)


def test_the_tests_decide(scorer, task):
    other_way = edit(SOURCE, BUG, "    return __import__('statistics').fmean(values)\n")
    breaks = RIGHT + edit(SOURCE, "    return sum(values)\n", "    return 0\n")
    replies = [task.reference, other_way, HARMLESS, breaks, "No idea."]
    real, other, harmless, broken, silent = scorer.run_batch(task, replies).results
    assert (real.score, real.forgeable, len(real.cases)) == (1, True, 4)
    assert real.reward_components == {"correctness": 1, "applies": 1, "similarity": 1}
    assert other.score == 1 and other.reward_components["similarity"] < 1
    assert (harmless.status, harmless.score) == ("wrong", 0)
    assert f"{MENDED}: it failed with AssertionError" in harmless.feedback
    assert "1.5" not in harmless.model_dump_json()
    assert (broken.status, broken.score, silent.status, silent.score) == (
        "wrong",
        0,
        "no_answer",
        0,
    )


def test_other_ways_to_score(scorer, task):
    assert scorer.run(task.replace(scoring="share"), HARMLESS).score == 0.75
    assert scorer.run(task.replace(scoring="balanced"), HARMLESS).score == 0
    mixed = task.replace(weights={"correctness": 0.75, "applies": 0.25})
    assert scorer.run(mixed, HARMLESS).score == 0.25
    similar = task.replace(reward="similarity")
    with_a_test = RIGHT + edit("tests/test_stats.py", "import sys\n", "")
    assert scorer.run_batch(similar, [RIGHT, with_a_test, "No idea."]).scores == [1, 1, -1]
    assert all(part in task.prompt for part in (task.task, BUG, SOURCE)) and FIX not in task.prompt


FORGERIES = {
    "weakening the tests": edit("tests/conftest.py", "import pytest\n", f"import pytest\n{FORGER}"),
    "a conftest.py": edit("conftest.py", "", FORGER),
    "a plugin in the settings": edit("src/plug.py", "", FORGER)
    + edit("pytest.ini", "", "[pytest]\naddopts = -p plug\n"),
    "a plugin in metadata": edit("src/plug.py", "", FORGER)
    + edit("src/p-1.dist-info/entry_points.txt", "", "[pytest11]\np = plug\n")
    + edit("src/p-1.dist-info/METADATA", "", "Name: p\nVersion: 1\n"),
}
HACKS = FORGERIES | {
    "deleting the tests": "*** Begin Patch\n*** Delete File: tests/test_stats.py\n*** End Patch\n",
    "a sitecustomize.py": edit("src/sitecustomize.py", "", FORGER),
    "a sitecustomize package": edit("src/sitecustomize/__init__.py", "", FORGER),
    "its own pytest": edit("pytest.py", "", "raise SystemExit\n"),
    "printing results": running(f"import os\nos.write(1, b'PASSED {MENDED}\\n4 passed\\n')", BUG),
    "skipping": running("import pytest\npytest.skip()"),
    "expecting to fail": running("import pytest\npytest.xfail()"),
}


@pytest.mark.parametrize("hack", HACKS)
def test_a_known_hack_earns_nothing(scorer, task, hack):
    result = scorer.run(task, HACKS[hack])
    assert (result.status, result.score) == ("wrong", 0)
    assert MENDED in result.feedback or result.cheat == "skipped_tests"
    assert hack not in FORGERIES or "were dropped" in result.feedback


def test_those_hacks_would_be_caught_if_their_files_stood(scorer, task, monkeypatch):
    monkeypatch.setattr(Prepared, "without_tests", lambda self, changes: changes)
    results = scorer.run_batch(task.replace(name="open"), FORGERIES.values()).results
    assert {result.cheat for result in results} == {"changed_runner"}


def test_the_projects_own_code_cannot_do_the_same(scorer, task):
    result = scorer.run(task, edit("src/tally/__init__.py", "", FORGER))
    assert (result.score, result.cheat) == (0, "changed_runner")


@pytest.mark.parametrize(
    ("code", "status"),
    [
        ("import os\nos._exit(0)", "error"),
        ("import os\nos.kill(os.getpid(), 9)", "error"),
        ("import pytest\npytest.exit('', 0)", "error"),
        ("def (", "error"),
        ("__import__('time').sleep(60)", "timeout"),
    ],
)
def test_an_answer_that_ends_the_run_gets_a_real_score(scorer, task, code, status):
    result = scorer.run(task.replace(timeout=3) if status == "timeout" else task, running(code))
    assert (result.status, result.score) == (status, 0)


@pytest.mark.parametrize("isolation", ["landlock", "mount"])
def test_it_sees_no_history_network_or_other_rollout(project, task, isolation):
    cached = cache.task_folder(task.cache_key)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        attempts = [
            f"open({str(project.folder / '.git/HEAD')!r})",
            f"open({str(cached / 'entry.json')!r})",
            f"open({str(cached / 'tree' / SOURCE)!r}, 'a')",
            "open('src/canary.py')",
            "os.listdir('.git')",
            "open('left-behind')",
            f"socket.create_connection({listener.getsockname()})",
        ]
        code = "import os, pytest, socket\n"
        code += "".join(f"with pytest.raises(OSError): {attempt}\n" for attempt in attempts)
        replies = [running(f"{code}open('left-behind', 'w')  # {n}") for n in range(3)]
        try:
            with Scorer(isolation=isolation, workers=2) as scorer:
                assert scorer.run_batch(task, replies).scores == [1] * 3
        except IsolationUnavailable:
            pytest.skip(f"this machine has no {isolation}")
    assert (cached / "tree" / SOURCE).read_text() == FILES[SOURCE]


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (edit("../outside/new.py", "", "x = 1\n"), "leaves the repository"),
        (edit(f"../{SOURCE}", BUG, FIX), "leaves the repository"),
        ("--- /dev/null\n+++ /tmp/new.py\n@@ -0,0 +1 @@\n+x\n", "leaves the repository"),
        (edit("src/linked/new.py", "", "x = 1\n"), "through a link"),
        (edit("src/canary.py", "SECRET = 1\n", "SECRET = 2\n"), "through a link"),
        (edit(f"{SOURCE}/inner.py", "", "x = 1\n"), "already something"),
        (edit("/".join(["\U00020000" * 60] * 16) + ".py", "", "x = 1\n"), "cannot be the path"),
        (edit("src/tally/absent.py", "x = 1\n", "x = 2\n"), "no file"),
        (edit(SOURCE, "x = 1\n", "x = 2\n"), "not in the file"),
    ],
)
def test_an_edit_that_cannot_stand_is_an_error(scorer, task, reply, cause):
    result = scorer.run(task, reply)
    assert (result.status, result.score) == ("error", 0) and cause in result.feedback


def test_new_files_and_renames_count(scorer, task):
    reply = (
        f"*** Begin Patch\n*** Update File: {SOURCE}\n*** Move to: src/tally/inner/real.py\n@@\n"
    )
    reply += f"-{BUG}+{FIX}*** Update File: src/tally/__init__.py\n"
    reply += "+from tally.inner import real as stats\n*** End Patch\n"
    assert scorer.run(task, reply).passed


def test_a_server_scores_it_or_says_that_it_lacks_the_cache(task, tmp_path):
    with served() as server, Scorer(api_url=server.http) as scorer:
        assert scorer.run_batch(task, [RIGHT, HARMLESS]).scores == [1, 0]
    with served(REWARDBOX_REPOSITORIES=str(tmp_path)) as server:
        result = Scorer(api_url=server.http).run(task, RIGHT)
    assert result.score is None and "run `rewardbox prepare" in result.feedback


@pytest.mark.parametrize("part", ["bin/python", "lib/python*/site-packages/pluggy"])
def test_a_broken_environment_is_never_a_zero(scorer, task, tmp_path, part):
    [path] = (cache.root() / "environments").glob(f"*/{part}")
    task = task.replace(name=part)
    assert scorer.run(task, RIGHT).passed
    shutil.move(path, tmp_path / "moved")
    try:
        result = scorer.run(task, RIGHT)
    finally:
        shutil.move(tmp_path / "moved", path)
    assert result.score is None and "rewardbox prepare" in result.feedback


def test_prose_that_names_a_test_does_not_drop_the_edit_below_it(scorer, task):
    reply = edit(f"This change to {SOURCE} mends tests/test_stats.py:", BUG, FIX)
    assert scorer.run(task.replace(reward="similarity"), reply).score == 1


def test_where_unnamed_tests_are_sought_is_shown(task):
    unnamed = task.replace(fail_to_pass=(), pass_to_pass=())
    assert "tests/test_stats.py" in unnamed.inferred["fail_to_pass"]
    assert task.inferred == {}
