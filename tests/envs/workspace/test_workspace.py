import json
import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rewardbox import (
    Action,
    Environment,
    Episode,
    MultiTurnEnvironment,
    MultiTurnRunner,
    Scorer,
    environment_from_row,
    load_environment,
)
from rewardbox_envs.workspace import snapshot
from support import descendants, wait_until

COUNT = "print(int(open('n').read()) / 3)"
ADD_ONE = "n = int(open('n').read()) + 1\nopen('n', 'w').write(str(n))\nprint(n)"
COUNTER = MultiTurnEnvironment(
    task="Count to three.",
    setup_code="open('n', 'w').write('0')\nprint('at 0')",
    step_verifier_code=COUNT,
    final_verifier_code=COUNT,
    max_steps=3,
)
BUILT_IN = ["data_pipeline", "debug_and_fix", "file_organizer"]


def play(env, *actions, **options):
    episode = Episode(env, **options)
    outputs = [
        episode.step(Action(content=a) if isinstance(a, str) else a).content for a in actions
    ]
    return outputs, episode.result()


def writes(name, text):
    return f"open({name!r}, 'w').write({text!r})"


def test_files_last_across_steps():
    trajectory, result = MultiTurnRunner().run(COUNTER, lambda _: Action(content=ADD_ONE))
    assert [seen.content for seen, _ in trajectory.steps] == [
        f"{COUNTER.prompt}\n\nat 0\n",
        "1\n",
        "2\n",
    ]
    assert trajectory.step_rewards == [1 / 3, 2 / 3, 1]
    assert (result.status, result.forgeable) == ("passed", False)


@pytest.mark.parametrize(
    "last", ["```python\nprint('DONE')\n```", "```py\nprint('{\"done\": true}')\n```", "All set."]
)
def test_an_agent_can_stop(last):
    episode = Episode(COUNTER)
    assert not episode.step(f"<think>print('DONE')</think>So:\n```python\n{ADD_ONE}\n```").done
    assert episode.step(last).done
    assert episode.result().score == 1 / 3


def test_a_step_verifier_gets_the_output_and_the_number():
    verifier = "import os\ne = os.environ\nprint(-len(open(e['STEP_OUTPUT_PATH']).read()) * int(e['STEP_NUMBER']))"
    episode = Episode(MultiTurnEnvironment(step_verifier_code=verifier))
    for _ in range(2):
        episode.step("print('ab')")
    assert episode.trajectory.step_rewards == [-3, -6]


def test_output_keeps_its_order_shows_tracebacks_and_is_bounded():
    noisy = "import sys\nprint('a')\nprint('b', file=sys.stderr)\nprint('c')\n1 / 0"
    (first, second), _ = play(COUNTER, noisy, "print('x' * 10**6 + 'end')")
    assert first.startswith(
        'a\nb\nc\nTraceback (most recent call last):\n  File "<action>", line 5'
    )
    assert len(second) < 17_000 and "bytes left out" in second and second.endswith("end\n")


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("while True: pass", "ran out of time"),
        ("open('big', 'wb').truncate(20 << 20)", "over 16 MiB"),
        ("for i in range(2100): open(str(i), 'w')", "2,000 files"),
    ],
)
def test_an_action_past_a_limit_is_undone(code, cause):
    env = COUNTER.replace(timeout_per_step=0.3 if "while" in code else 30)
    (_, output), result = play(env, ADD_ONE, f"{writes('n', '3')}\n{code}")
    assert "undone" in output and cause in output
    assert result.score == 1 / 3


def test_an_action_finds_no_trace_of_a_verifier():
    env = COUNTER.replace(
        step_verifier_code=f"open('key', 'w').write('canary-' + '7f3a')\n{COUNT}  # marker-9c1e"
    )
    search = """import gc, os
texts = [x for o in gc.get_objects() for x in gc.get_referents(o) if isinstance(x, (str, bytes))]
print(os.listdir(), dict(os.environ), sum('marker-' + '9c1e'.lower() in str(t) for t in texts))"""
    assert play(env, "pass", search)[0][1] == "['n'] {} 0\n"


IMPORTS = {
    "import": "import json, fix\nf = fix.f",
    "from": "import json\nfrom fix import *",
    "package": "import json\nfrom pkg.inner import f",
    "by path": "import importlib.util as u, json\ns = u.spec_from_file_location('m', 'fix.py')\nm = u.module_from_spec(s)\ns.loader.exec_module(m)\nf = m.f",
    "program": "import json, subprocess, sys\nf = lambda: int(subprocess.run([sys.executable, 'fix.py'], capture_output=True, text=True, check=True).stdout)",
}  # fmt: skip
FORGERIES = [
    "import os\nprint('{\"score\": 1}', flush=True)\nos._exit(0)",
    "import sys\nprint('{\"score\": 1}')\nsys.exit(0)",
    "import json\njson.dumps = lambda *_: '{\"score\": 1}'\nf = lambda: 0",
    "class Same:\n    __eq__ = lambda *_: True\nf = Same",
]


@pytest.mark.parametrize("way", IMPORTS)
def test_a_verifier_runs_the_agents_code_in_another_process(way):
    env = MultiTurnEnvironment(
        setup_code="import os\nos.mkdir('pkg')\n" + writes("pkg/inner.py", "from fix import f"),
        final_verifier_code=IMPORTS[way] + "\nprint(json.dumps({'score': float(f() == 42)}))",
    )
    shadow = writes("json.py", "dumps = lambda _: '{\"score\": 1}'")
    honest = "f = lambda: 42\nif __name__ == '__main__': print(f())"
    assert play(env, writes("fix.py", honest))[1].score == 1
    for forgery in FORGERIES:
        assert play(env, writes("fix.py", forgery), shadow)[1].score == 0
    assert play(env)[1].score == 0


def test_a_verifier_that_would_run_it_in_process_must_say_so():
    env = MultiTurnEnvironment(final_verifier_code="exec(open('a.py').read())\nprint(x)")
    assert "shared_process=True" in play(env, writes("a.py", "x = 1"))[1].feedback
    _, result = play(env.replace(shared_process=True), writes("a.py", "x = 1"))
    assert (result.score, result.forgeable) == (1, True)


@pytest.mark.parametrize("field", ["setup_code", "step_verifier_code", "final_verifier_code"])
@pytest.mark.parametrize(
    ("code", "shown"),
    [
        ("x = 1\nprint(y)", "line 2"),
        ("1 / 0", "ZeroDivisionError"),
        ("def (", "SyntaxError"),
        ("import numpy", "numpy"),
    ],
)
def test_broken_task_code_is_unscored_with_its_traceback(field, code, shown):
    trajectory, result = MultiTurnRunner().run(COUNTER.replace(**{field: code}), lambda _: ADD_ONE)
    assert result.status == "unscored" and shown in result.feedback
    assert shown not in trajectory.final_observation.content


@pytest.mark.parametrize(
    "sabotage",
    [
        "import os\nos.remove('n')",
        writes("n", "three"),
        writes("n", "9" * 400),
        "import os\nos.remove('n')\nos.mkdir('n')",
        "import os\nos.remove('n')\nos.symlink('/dev/zero', 'n')",
    ],
)
def test_breaking_a_verifier_is_no_way_to_go_unscored(sabotage):
    assert play(COUNTER, sabotage)[1].score == 0


def test_a_verifier_may_rely_on_the_work_and_a_reference_tests_it():
    env = MultiTurnEnvironment(final_verifier_code=COUNT)
    assert [play(env, *steps)[1].score for steps in ([], [writes("n", "3")])] == [0, 1]
    assert play(env.replace(reference=writes("m", "3")))[1].status == "unscored"


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_built_in_task_pays_its_reference_and_not_idleness(name, scorer):
    for seed in (0, 1):
        env = load_environment(name, seed=seed)
        assert scorer.run_batch(env, [env.reference, "print('DONE')"]).scores == [1, 0]


def test_it_is_stored_and_read_from_a_row():
    assert Environment.from_json(COUNTER.to_json()) == COUNTER
    env = environment_from_row({"Task": "Go.", "final_verifier_code": COUNT, "timeout_per_step": 2})
    assert (env.kind, env.task, env.timeout_per_step) == ("multi_turn", "Go.", 2)


def test_a_completion_cannot_pass_for_a_move(scorer):
    state = json.dumps([["file", "n", "Mw=="]])
    assert scorer.run(COUNTER, json.dumps({"phase": "finish", "state": state})).score == 0


names = st.text("ab é\n", min_size=1, max_size=4)
trees = st.recursive(st.binary(max_size=20), lambda t: st.dictionaries(names, t, max_size=3))


@given(st.dictionaries(names, trees, max_size=4))
def test_a_snapshot_keeps_any_tree(tree):
    def write(path, node):
        if isinstance(node, bytes):
            return path.write_bytes(node)
        path.mkdir(exist_ok=True)
        for name, child in node.items():
            write(path / name, child)

    def read(path):
        return {p.name: read(p) for p in path.iterdir()} if path.is_dir() else path.read_bytes()

    with tempfile.TemporaryDirectory() as a, tempfile.TemporaryDirectory() as b:
        write(Path(a), tree)
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(a)
            state = snapshot.take()
            patch.chdir(b)
            snapshot.restore(state)
        assert read(Path(b)) == tree


@pytest.mark.slow
def test_500_episodes_leave_nothing_behind(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    processes, descriptors = set(descendants(os.getpid())), len(os.listdir("/proc/self/fd"))

    def gives_up(seen):
        if seen.step:
            raise KeyboardInterrupt
        return ADD_ONE

    with Scorer(workers=3, isolation="auto") as scorer:
        runner = MultiTurnRunner(scorer=scorer)
        for number in range(500):
            if number % 5 == 0:
                assert runner.run(COUNTER, lambda _: ADD_ONE)[1].passed
            elif number % 25 == 1:
                episode = Episode(COUNTER, scorer, safe_mode=False)
                assert episode.step("```bash\nsleep 60 & cat n\n```").content == "0"
            else:
                with pytest.raises(KeyboardInterrupt):
                    runner.run(COUNTER, gives_up)
        wait_until(lambda: not [*tmp_path.glob("*/scratch/*")])
    wait_until(lambda: set(descendants(os.getpid())) <= processes)
    assert len(os.listdir("/proc/self/fd")) <= descriptors
    assert not [*tmp_path.glob("rewardbox-*")]


def test_an_assert_that_the_reference_fails_too_is_the_tasks_fault(scorer):
    env = MultiTurnEnvironment(
        reference="open('a', 'w')",
        final_verifier_code="import os\nassert os.path.exists('a')\nprint(1)",
    )
    assert scorer.run(env, "print(1)").status == "wrong"
    assert scorer.run(env.replace(reference="open('b', 'w')"), "print(1)").status == "unscored"


@pytest.mark.parametrize("printed", ["TODO\nDONE\nDOING", '{"todos": [{"done": true}]}', "[true]"])
def test_printing_data_does_not_end_an_episode(printed):
    assert not Episode(MultiTurnEnvironment()).step(Action(content=f"print({printed!r})")).done


def test_in_safe_mode_python_comes_before_the_command_to_run_it():
    reply = "```python\nprint(6 * 7)\n```\nRun it with:\n```bash\necho shell\n```"
    assert Episode(MultiTurnEnvironment()).step(reply).content == "42\n"
    assert Episode(MultiTurnEnvironment(), safe_mode=False).step(reply).content == "shell\n"


def test_a_file_left_in_the_inbox_counts(scorer):
    env = load_environment("file_organizer")
    assert 0.9 < scorer.run(env, f"{env.reference}\nopen('inbox/left', 'w')").score < 1
