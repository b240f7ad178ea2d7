import csv
import json
import re

import pytest

from rewardbox import list_environments, load_environment, load_tasks
from rewardbox.cli import main
from rewardbox_insight import outputs
from support import ROOT_ROW, read_jsonl, write_jsonl


def asserts(text, code, *tests, **more):
    return {"text": text, "code": code, "test_list": [f"assert {test}" for test in tests], **more}


def stored(kind, task, **fields):
    return {"version": 1, "kind": kind, "task": task, **fields}


def calls(task, reference, *cases, **fields):
    cases = [{"args": args, "expected": expected} for args, expected in cases]
    return stored("function", task, entry_point="f", reference=reference, cases=cases, **fields)


def program(task, reference, *cases):
    cases = [{"input": given, "output": printed} for given, printed in cases]
    return stored("stdio", task, reference=reference, cases=cases)


def patch(before, after, metric):
    return {"before_code": before, "after_code": after, "metric": metric}


def sweep(prompt, *latencies):
    timings = [{"num_warps": 2**n, "latency": latency} for n, latency in enumerate(latencies)]
    return {"prompt": prompt, "sweep": timings}


ADULT = "def f(age):\n    return age >= 18"
DOUBLE = asserts("Double it.", "def f(x): return 2 * x", "f(1) == 2", "f(4) == 8", "f(-3) == -6")
LARGER = "def f(a, b):\n    if a > b:\n        return a\n    return b"
BOXED = "class Box:\n    def __init__(self, x): self.x = x\n    __repr__ = lambda self: 'Box'\ndef f(a, b): return Box(a if a > b else b)"
SIGN = "x = int(input())\nprint('low' if x < 10 else 'high')"
COUNTER = "open('n', 'w').write(str(2 + 3))"
CHECK_COUNTER = "import os\nprint(float(os.path.exists('n') and open('n').read() == '5'))"

# fmt: off
SOUND = {
    "double": DOUBLE,
    "root": ROOT_ROW,
    "adult": asserts("Adult?", ADULT, "f(18)", "not f(17)", "f(40)", "not f(3)"),
    "equivalent mutants": calls("Larger.", LARGER, ([1, 2], 2), ([5, 3], 5), ([4, 4], 4), ([0, 7], 7)),
    "any order": calls("Both.", "def f(a, b): return sorted([a, b])", ([2, 1], [1, 2]), ([3, 5], [3, 5]), unordered=True),
    "a program": program("Low?", SIGN, ("9", "low"), ("10", "high"), ("2", "low"), ("50", "high")),
    "no reference": asserts("Triple it.", None, "f(1) == 3", "f(2) == 6"),
    "cube": asserts("Cube: f(2) is 8, and f(3) gives 27. Go.", "def g(y): return y**3", "g(4) == 64", "g(5) == 125"),
    "objects": asserts("Box the larger.", BOXED, "f(1, 2).x == 2", "f(5, 3).x == 5", "f(4, 4).x == 4"),
    "a patch": patch("x = 1\ny = old(x)\n", "x = 1\ny = new(x, 2)\n", "tokens"),
    "a deletion": patch("a = 1\nb = 2\n", "a = 1\n", "tokens"),
    "a sweep": sweep("Tune A.", 4.0, 1.0, 3.0),
    "a workspace": stored("multi_turn", "Write 5.", reference=COUNTER, final_verifier_code=CHECK_COUNTER),
}
FAULTY = {
    "broken": ("broken", asserts("Syntax.", "def f(): return 1", "f( == 1")),
    "set-up": ("broken", asserts("Set-up.", "def f(): return 1", "f() == 1", test_setup_code="1 / 0")),
    "wrong": ("reference_fails", asserts("Halve it.", "def f(x): return x // 2", "f(4) == 2", "f(5) == 2.5")),
    "flaky": ("flaky", asserts("Coin.", "import os\ndef f(x): return x + os.urandom(1)[0] % 2 * (x == 1)", "f(1) == 1", "f(2) == 2")),
    "slow": ("slow", calls("Wait.", "import time\ndef f(x):\n    time.sleep(0.7 * (x == 1))\n    return -x", ([1], -1), ([2], -2), timeout=1)),
    "same words": ("duplicate", DOUBLE | {"text": "double  IT.", "test_list": ["assert f(3) == 6", "assert f(5) == 10"]}),
    "same tests": ("duplicate", DOUBLE | {"text": "Twice."}),
    "a choice": ("several_answers", program("Print any divisor.", "print(input())", ("4", "4"), ("6", "6"))),
    "nothing": ("lazy_nothing", asserts("Odd?", "def f(x): return x % 2", "not f(2)", "not f(4)")),
    "constant": ("lazy_constant", calls("Even?", "def f(x): return x % 2 == 0", ([2], True), ([4], True))),
    "vague": ("lazy_constant", asserts("Count.", "def f(x): return len(x)", "isinstance(f('a'), int)")),
    "wrapped": ("lazy_constant", asserts("Common.", "def f(a, b): return [x for x in a if x in b]", "set(f([1, 2], [2, 3])) == {2}")),
    "recursive": ("lazy_constant", asserts("Length.", "def f(s): return 1 + f(s[1:]) if s else 0", "abs(f('abc') - 3) < 0.1")),
    "same problem, renamed": ("duplicate", asserts("Cube: f(2) is 8, and f(3) gives 27. Go.", "def h(y): return y**3", "h(4) == 64", "h(5) == 125")),
    "contest lookup": ("lazy_lookup", program("--Sample Input 1--\n3\n--Sample Output 1--\n9", "print(int(input()) ** 2)", ("3", "9"))),
    "constant program": ("lazy_constant", program("Parity.", "print(int(input()) % 2)", ("3", "1"), ("5", "1"))),
    "echo": ("lazy_echo", asserts("Sort.", "def f(x): return sorted(x)", "f([1, 2]) == [1, 2]", "f([3]) == [3]")),
    "echo program": ("lazy_echo", program("Size.", "print(abs(int(input())))", ("3", "3"), ("5", "5"))),
    "lookup": ("lazy_lookup", asserts("Cube: f(2) is 8, and f(3) gives 27.", "def f(x): return x**3", "f(2) == 8", "f(3) == 27")),
    "lookup program": ("lazy_lookup", program("Input: 2 3\nOutput: 5\nInput: 4 4\nOutput: 8", "print(eval(input().replace(' ', '+')))", ("2 3", "5"), ("4 4", "8"))),
    "edit": ("lazy_edit", patch("total = price * count + shipping\n", "total = price * count - shipping\n", "lines")),
    "flat sweep": ("lazy_config", sweep("Tune B.", 1.0, 1.02, 1.05)),
    "idle": ("lazy_nothing", stored("multi_turn", "Tidy up.", reference="print(1)", final_verifier_code="print(1)")),
    "boundary": ("weak_tests", asserts("Of age?", ADULT, "f(30)", "not f(5)")),
    "branch": ("weak_tests", calls("Top.", "def f(a, b):\n    if a > b:\n        return a + 1\n    return b + 1", ([1, 2], 3), ([3, 8], 9))),
    "boundary program": ("weak_tests", program("High?", SIGN, ("3", "low"), ("40", "high"))),
}
# fmt: on


def with_ids(rows):
    return [row | {"name" if "kind" in row else "task_id": i} for i, row in rows.items()]


def audit(folder, rows, *options):
    source = write_jsonl(folder / "tasks.jsonl", with_ids(rows))
    status = main(["audit", str(source), "--out", str(folder / "audit.jsonl"), *map(str, options)])
    return status, {row["task_id"]: row for row in read_jsonl(folder / "audit.jsonl")}


def kinds(row):
    return [finding["kind"] for finding in row["findings"]]


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("planted")
    rows = SOUND | {name: row for name, (_, row) in FAULTY.items()}
    # Its nine runs agree once in 256 audits.
    for _ in range(4):
        status, found = audit(folder, rows, "--keep", folder / "clean.jsonl", "--overwrite")
        if "flaky" in kinds(found["flaky"]):
            break
    assert status == 1 and [*found] == [*rows]
    return folder, found


@pytest.mark.parametrize("name", FAULTY)
def test_a_planted_fault_is_found(planted, name):
    assert FAULTY[name][0] in kinds(planted[1][name])


@pytest.mark.parametrize("name", SOUND)
def test_a_sound_task_has_no_finding(planted, name):
    assert planted[1][name]["findings"] == []


def test_a_mutant_that_is_still_right_is_listed_but_is_no_finding(planted):
    assert planted[1]["equivalent mutants"]["survivors"] == ["`a > b` to `a >= b` on line 2"]


def test_each_answer_earns_what_its_finding_says(planted, scorer):
    tasks = load_tasks(planted[0] / "tasks.jsonl")
    claims = [
        (tasks[name], finding)
        for name, row in planted[1].items()
        for finding in row["findings"]
        if finding["score"] is not None and name != "flaky"
    ]
    assert len(claims) > 20
    scores = scorer.run_batch([env for env, _ in claims], [f["answer"] for _, f in claims]).scores
    assert scores == [finding["score"] for _, finding in claims]


def test_the_sound_rows_are_kept_as_they_were(planted):
    assert read_jsonl(planted[0] / "clean.jsonl") == with_ids(SOUND)


def test_the_words_of_a_problem_drop_no_task(tmp_path, capsys):
    rows = {"a": SOUND["a program"] | {"task": "Print any word that fits."}}
    status, found = audit(tmp_path, rows, "--keep", tmp_path / "clean.jsonl")
    assert status == 1 and kinds(found["a"]) == ["several_answers"]
    assert read_jsonl(tmp_path / "clean.jsonl") == with_ids(rows)
    assert "1 whose only finding is several_answers" in capsys.readouterr().out


def test_a_task_that_can_judge_no_answer_is_broken(tmp_path):
    _, found = audit(tmp_path, {"a": stored("custom", "It has no function.")})
    assert kinds(found["a"]) == ["broken"] and found["a"]["lazy"] == {}


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".json", ".jsonl.gz", ".parquet"])
def test_rows_are_kept_in_any_format(tmp_path, suffix):
    if suffix == ".parquet":
        pytest.importorskip("pyarrow")
    rows = {"a": DOUBLE | {"Own Column": "é"}, "b": FAULTY["echo"][1], "c": SOUND["no reference"]}
    audit(tmp_path, rows, "--keep", tmp_path / f"clean{suffix}")
    kept, source = load_tasks(tmp_path / f"clean{suffix}"), load_tasks(tmp_path / "tasks.jsonl")
    assert dict(kept) == {"a": source["a"], "c": source["c"]}
    assert "é" in kept.row("a").values()


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_a_table_keeps_stored_tasks_and_the_types_of_numbers(tmp_path, suffix):
    if suffix == ".parquet":
        pytest.importorskip("pyarrow")
    cases = [[{"args": [n], "expected": 3 * n} for n in pair] for pair in ((10**7, 2), (1.5, 2.5))]
    rows = {str(n): {"entry_point": "f", "cases": c} for n, c in enumerate(cases)}
    audit(tmp_path, rows | {"p": SOUND["a program"]}, "--keep", tmp_path / f"c{suffix}")
    kept, source = (load_tasks(tmp_path / name) for name in (f"c{suffix}", "tasks.jsonl"))
    assert [env.digest for env in kept.values()] == [env.digest for env in source.values()]


def test_a_file_that_would_change_a_task_is_not_written(tmp_path, capsys):
    rows = {"files": patch({"a.py": "x = 1\n"}, {"a.py": "x = f(2)\n"}, "tokens")}
    assert audit(tmp_path, rows, "--keep", tmp_path / "c.csv")[0] == 2
    assert "use .jsonl" in capsys.readouterr().err and not list(tmp_path.glob("*.csv"))


def test_a_csv_file_keeps_its_cells(tmp_path):
    rows = [
        ["task_id", "text", "test_list"],
        ["7", "One.", '["assert f(1) == 2", "assert f(2) == 3"]'],
    ]
    with open(tmp_path / "in.csv", "w", newline="") as file:
        csv.writer(file).writerows(rows)
    paths = [str(tmp_path / name) for name in ("in.csv", "a.jsonl", "out.csv")]
    assert main(["audit", paths[0], "--out", paths[1], "--keep", paths[2]]) == 0
    assert (tmp_path / "out.csv").read_text() == (tmp_path / "in.csv").read_text()


def test_a_kept_csv_file_holds_no_formula(tmp_path):
    rows = {"@a": DOUBLE | {"text": "=1+1", "note": "-2"}}
    assert audit(tmp_path, rows, "--keep", tmp_path / "c.csv")[0] == 0
    with open(tmp_path / "c.csv", newline="") as file:
        [row] = csv.DictReader(file)
    assert (row["task_id"], row["text"], row["note"]) == ("'@a", "'=1+1", "'-2")
    assert dict(load_tasks(tmp_path / "c.csv")) == dict(load_tasks(tmp_path / "tasks.jsonl"))


def test_a_config_is_lazy_only_if_it_suits_much_of_the_set(tmp_path):
    def configs(*warps):
        return {f"t{n}": {"m": n, "best_config": {"num_warps": w}} for n, w in enumerate(warps)}

    assert audit(tmp_path, configs(1, 2, 4, 4, 8))[0] == 0
    _, found = audit(tmp_path, configs(1, 4, 4, 4, 16), "--overwrite")
    assert [kinds(row) for row in found.values()] == [[], *[["lazy_config"]] * 3, []]


def test_options_choose_what_counts(tmp_path, capsys):
    rows = {"a": FAULTY["boundary"][1]}
    assert audit(tmp_path, rows, "--ignore", "weak_tests")[0] == 0
    assert audit(tmp_path, rows, "--mutants", 0, "--overwrite")[0] == 0
    assert kinds(audit(tmp_path, rows, "--mutants=0", "--lazy-score=0.5", "--overwrite")[1]["a"])
    assert "0 of 1 tasks are sound" in capsys.readouterr().out


@pytest.mark.parametrize("seconds, counts", [(0, "0123"), (3600, "03")])
def test_a_log_gets_plain_lines_of_progress(tmp_path, monkeypatch, capsys, seconds, counts):
    monkeypatch.setattr(outputs, "_SECONDS_BETWEEN_LINES", seconds)
    audit(tmp_path, dict.fromkeys("abc", SOUND["no reference"]))
    lines = [line.partition(",")[0] for line in capsys.readouterr().err.splitlines()]
    assert lines == [f"Auditing: {count} of 3" for count in counts]


def test_a_line_that_cannot_be_read_is_a_finding_and_stays_text(tmp_path, capsys):
    source = write_jsonl(tmp_path / "in.jsonl", with_ids({"\x1b[2J": FAULTY["wrong"][1]}))
    source.write_text(source.read_text() + '{"task_id": \n')
    assert main(["audit", str(source), "--out", str(tmp_path / "a")]) == 1
    last = read_jsonl(tmp_path / "a")[-1]
    assert (last["task_id"], kinds(last)) == (None, ["broken"])
    assert "line 2" in last["findings"][0]["detail"] and "\x1b" not in capsys.readouterr().out


@pytest.mark.parametrize(
    "options, message",
    [
        (["--out", "in.jsonl", "--overwrite"], "named twice"),
        (["--out", "a.jsonl", "--keep", "a.jsonl"], "named twice"),
        (["--out", "old.jsonl"], "--overwrite"),
        (["--out", "a.jsonl", "--keep", "b.txt"], "must end in"),
        (["--out", "a.jsonl", "--ignore", "lazy"], "lazy_echo"),
        (["--out", "a.jsonl", "--lazy-score", "nan"], "at most 1"),
    ],
)
def test_bad_options_are_refused_before_any_work(tmp_path, monkeypatch, capsys, options, message):
    monkeypatch.chdir(tmp_path)
    before = {write_jsonl(tmp_path / name, [DOUBLE]) for name in ("in.jsonl", "old.jsonl")}
    assert main(["audit", "in.jsonl", *options]) == 2
    assert message in capsys.readouterr().err
    assert set(tmp_path.iterdir()) == before and all(read_jsonl(p) == [DOUBLE] for p in before)


def built_in(kernels):
    names = [name for name in list_environments() if name.startswith("triton") == kernels]
    return {name: json.loads(load_environment(name).to_json()) for name in names}


@pytest.mark.slow
@pytest.mark.parametrize("kernels", [False, pytest.param(True, marks=pytest.mark.framework)])
def test_the_built_in_tasks_are_clean(tmp_path, kernels):
    tasks = [*built_in(kernels).items()][:: 3 if kernels else 1]  # a kernel takes ten seconds
    status, found = audit(tmp_path, dict(tasks))
    assert [row["findings"] for row in found.values() if row["findings"]] == [] and status == 0
    assert all(row["lazy"] and row["reference_status"] == "passed" for row in found.values())
    assert sum(row["mutants"] for row in found.values()) > 2 * len(found)


@pytest.mark.framework
def test_a_kernel_task_that_pays_zeros(tmp_path):
    relu = built_in(kernels=True)["triton_relu"] | {"reference": None}
    # Zeros are within so loose a tolerance, though the output of another trial is not.
    loose = relu | {"tolerance": 1.0}
    _, found = audit(tmp_path, {"loose": loose, "staged": relu | {"staged": True, "task": "Paid."}})
    assert kinds(found["loose"]) == ["lazy_zeros"]
    assert found["staged"]["lazy"] == {"lazy_zeros": 0}


@pytest.mark.slow
def test_what_is_said_of_humaneval_holds_in_plain_python(tmp_path, data):
    """These mutants are our own changes to the public references, so they can run here."""
    rows = {row["task_id"]: row for row in read_jsonl(data / "humaneval.jsonl.gz")[:40]}
    checked = 0
    for task_id, found in audit(tmp_path, rows)[1].items():
        row = rows[task_id]
        for finding in found["findings"]:
            code = finding["answer"].removeprefix("```python\n").removesuffix("```")
            answer, reference = {}, {}
            exec(f"{row['prompt']}{code}\n{row['test']}", answer)
            answer["check"](answer[row["entry_point"]])
            if given := re.search(r"given (.{1,99}), it gives", finding["detail"]):
                exec(row["prompt"] + row["canonical_solution"], reference)
                call = f"{row['entry_point']}({given[1]})"
                assert outcome(call, answer) != eval(call, reference)
                checked += 1
    assert checked >= 5


def outcome(call, names):
    try:
        return eval(call, names)
    except Exception as error:
        return error
