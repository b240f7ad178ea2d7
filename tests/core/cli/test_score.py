import itertools
import json
import signal
import subprocess

import pytest

from rewardbox import MachineUnfit, load_environment
from rewardbox.cli import main
from rewardbox.cli.summary import pass_at_k
from rewardbox_envs.maths import MathsTask
from support import ADD_TESTS, REWARDBOX, RIGHT, WRONG, read_jsonl, run, wait_until, write_jsonl


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_jsonl(tmp_path / "tasks.jsonl", [{"task_id": n, "test_list": ADD_TESTS} for n in (1, 2)])
    return tmp_path


def completions(folder, *pairs):
    write_jsonl(folder / "in.jsonl", [{"task_id": i, "completion": text} for i, text in pairs])


def score(*options, tasks="tasks.jsonl", out="out.jsonl"):
    return main(["score", tasks, "in.jsonl", "--out", out, *options])


def test_rows_in_order_then_statuses_and_pass_at_k(folder, capsys):
    completions(folder, *[(1, RIGHT), ("2", WRONG)] * 4, (1, ""), (2, RIGHT))
    assert score("--workers", "2", "--timeout", "1") == 0
    rows = read_jsonl(folder / "out.jsonl")
    summary = [(r["version"], r["task_id"], r["status"], r["score"], r["passed"]) for r in rows]
    assert summary[:2] == [(1, 1, "passed", 1, True), (1, "2", "wrong", 0, False)]
    assert len(rows) == 10
    printed = " ".join(capsys.readouterr().out.split())
    assert "passed 5 50.0% wrong 4 40.0% no_answer 1 10.0%" in printed
    assert "pass@1 0.5000 pass@5 1.0000" in printed


def test_a_run_that_needs_a_missing_extra_says_how_to_go_on(folder, monkeypatch, capsys):
    def refuse(*_):
        raise MachineUnfit("maths needs math-verify")

    write_jsonl(folder / "tasks.jsonl", [{"task_id": 1, "problem": "1 + 1?", "answer": "2"}])
    completions(folder, (1, r"\boxed{2}"))
    with monkeypatch.context() as patch:
        patch.setattr(MathsTask, "judge", refuse)
        assert score() == 2
    assert "--resume" in capsys.readouterr().err
    assert score("--resume") == 0
    assert read_jsonl(folder / "out.jsonl")[0]["passed"]


def test_pass_at_k_is_the_share_of_subsets_with_a_pass():
    subsets = list(itertools.combinations([1, 1, 0, 0, 0, 0, 0], 3))
    assert pass_at_k(7, 2, 3) == pytest.approx(sum(map(any, subsets)) / len(subsets))


def test_a_built_in_task_needs_no_ids(folder):
    write_jsonl(folder / "in.jsonl", [{"completion": load_environment("coin_change").reference}])
    assert score(tasks="coin_change") == 0
    assert read_jsonl(folder / "out.jsonl")[0]["passed"]


def test_broken_rows_are_named_and_unscored_while_the_rest_is_scored(folder, capsys):
    write_jsonl(folder / "tasks.jsonl", [{"task_id": 1, "test_list": ADD_TESTS}, {"task_id": 2}])
    completions(folder, (1, RIGHT), (2, RIGHT), ("\x1b[2J[red]", RIGHT), (1, 5), (1, None))
    with open("in.jsonl", "a") as file:
        file.write('\n{"task_id": 1, "compl\n')
    assert score() == 0
    rows = read_jsonl(folder / "out.jsonl")
    assert [row["score"] for row in rows] == [1, None, None, None, 0, None]
    complaints = capsys.readouterr().err
    assert "tasks.jsonl, line 2, task '2': no format fits" in complaints
    assert "in.jsonl, line 4: a completion must be text" in complaints
    assert "in.jsonl, line 7: it is not JSON" in complaints
    assert "[red]" in complaints
    assert "\x1b" not in complaints


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["coin_chnage", "in.jsonl", "--out", "o"], "Did you mean 'coin_change'"),
        (["tasks.jsonl", "absent.jsonl", "--out", "o"], "absent.jsonl: No such file"),
        (["in.jsonl", "tasks.jsonl", "--out", "o"], "no row has a completion"),
        (["tasks.jsonl", "in.jsonl", "--out", "in.jsonl", "--overwrite"], "one of the inputs"),
        (["tasks.jsonl", "in.jsonl", "--out", "o", "--workers", "0"], "workers must be"),
        (["tasks.jsonl", "in.jsonl", "--out", "o", "--extractor", "absent:f"], "No module named"),
    ],
)
def test_mistakes_are_refused_before_any_work(folder, capsys, arguments, message):
    completions(folder, (1, RIGHT))
    assert main(["score", *arguments]) == 2
    assert message in capsys.readouterr().err
    assert not (folder / "o").exists()


def statuses(folder):
    return [row["status"] for row in read_jsonl(folder / "out.jsonl")]


@pytest.mark.parametrize("column", ["response", "Output", "solution"])
def test_other_names_for_the_text(folder, capsys, column):
    (folder / "in.csv").write_text(f'Run 3, best\ntask_id,{column}\n1,"{RIGHT}"\n')
    assert main(["score", "tasks.jsonl", "in.csv", "--out", "out.jsonl"]) == 0
    assert statuses(folder) == ["passed"] and "warning" not in capsys.readouterr().err


def test_a_row_without_its_completion_is_not_paid_for_the_solution(folder):
    rows = [
        {"task_id": 1, "solution": RIGHT},
        {"task_id": 1, "solution": RIGHT, "completion": WRONG},
    ]
    write_jsonl(folder / "in.jsonl", rows)
    score()
    assert statuses(folder) == ["unscored", "wrong"]


def test_a_choice_between_columns_is_said_once_and_can_be_changed(folder, capsys):
    write_jsonl(folder / "in.jsonl", [{"task_id": 1, "solution": RIGHT, "response": WRONG}] * 2)
    score()
    assert statuses(folder) == ["wrong"] * 2
    assert capsys.readouterr().err.count("--column completion=solution") == 1
    score("--overwrite", "--column", "completion=solution")
    assert statuses(folder) == ["passed"] * 2


def test_mapped_columns_reach_the_file_that_has_them(folder, capsys):
    write_jsonl(folder / "tasks.jsonl", [{"key": k, "checks": ADD_TESTS} for k in "ab"])
    write_jsonl(folder / "in.jsonl", [{"key": "b", "Model Text": RIGHT, "completion": WRONG}])
    mapping = ["--column=task_id=key", "--column=tests=checks"]
    assert score(*mapping, "--column=completion=model_txt") == 2
    assert "no row has a completion in `model_txt`" in capsys.readouterr().err
    assert score(*mapping, "--column=completion=Model Text") == 0
    assert statuses(folder) == ["passed"]


def test_a_pipe_may_call_its_text_a_response(folder):
    row = json.dumps({"task_id": 1, "response": RIGHT})
    run(REWARDBOX, "score", "tasks.jsonl", "/dev/stdin", "--out", "out.jsonl", input=row)
    assert statuses(folder) == ["passed"]


def test_an_extractor_of_ones_own(folder):
    (folder / "backwards.py").write_text("def extract(text, env):\n    return text[::-1]\n")
    completions(folder, (1, RIGHT[::-1]))
    assert score("--extractor", "backwards:extract") == 0
    assert read_jsonl(folder / "out.jsonl")[0]["passed"]


@pytest.mark.parametrize("content", ["precious\n", "precious"])
def test_an_existing_file_is_never_overwritten_unasked(folder, capsys, content):
    completions(folder, (1, RIGHT))
    (folder / "out.jsonl").write_text(content)
    assert (score(), score("--resume")) == (2, 2)
    assert "--overwrite" in capsys.readouterr().err
    assert (folder / "out.jsonl").read_text() == content
    assert score("--overwrite") == 0
    assert len(read_jsonl(folder / "out.jsonl")) == 1


def test_resume_drops_a_torn_line_and_scores_only_the_rest(folder):
    completions(folder, (1, RIGHT), (1, WRONG), (2, RIGHT))
    score()
    out = folder / "out.jsonl"
    marked = out.read_text().replace('"feedback": ""', '"feedback": "kept"', 1)
    out.write_text(marked[:-30])
    assert score("--resume") == 0
    assert out.read_text() == marked


def test_resume_refuses_other_inputs(folder, capsys):
    completions(folder, (1, RIGHT))
    score()
    assert score("--resume", "--timeout", "9") == 2
    completions(folder, (1, WRONG))
    assert score("--resume") == 2
    assert "other completions, tasks or limits" in capsys.readouterr().err


@pytest.mark.parametrize("blow", [signal.SIGINT, signal.SIGKILL])
def test_resume_after_an_interruption(folder, blow):
    slow = f"import time\ntime.sleep(1)\n{RIGHT}"
    completions(folder, (1, RIGHT), (2, WRONG), (1, slow), (2, RIGHT))
    command = [REWARDBOX, "score", "tasks.jsonl", "in.jsonl", "--out", "out.jsonl"]
    out = folder / "out.jsonl"

    def allow_interrupts():
        signal.signal(signal.SIGINT, signal.default_int_handler)

    with subprocess.Popen(command, stderr=subprocess.PIPE, preexec_fn=allow_interrupts) as first:
        wait_until(lambda: out.exists() and out.read_text().count("\n") >= 2)
        first.send_signal(blow)
        assert b"Traceback" not in first.stderr.read()
    assert first.returncode != 0
    assert run(*command, "--resume").returncode == 0
    assert [row["passed"] for row in read_jsonl(out)] == [True, False, True, True]
