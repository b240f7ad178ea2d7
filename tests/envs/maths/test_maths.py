import os
import signal
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rewardbox import Environment, InvalidTask, RewardFunction, environment_from_row, load_tasks
from rewardbox_envs.maths import MathsTask
from rewardbox_envs.maths.final_answers import bare, boxes, final_answers
from rewardbox_envs.maths.plain import compare
from support import ADD, ADD_TESTS

TOWER = r"\boxed{9^{9^{9^{9}}}}"


@pytest.mark.parametrize(
    ("label", "reply", "status"),
    [
        (r"\frac{1}{2}", r"So it is $\boxed{0.5}$.", "passed"),
        ("(x+1)^2", r"\boxed{x^2 + 2x + 1}", "passed"),
        ("10{,}000", r"\boxed{10\,000}", "passed"),
        ("1000", "#### 1,000", "passed"),
        ("025", "**Final Answer:** $25$.", "passed"),
        ("42", "Answer:\n$$\n42\n$$", "passed"),
        ("42", "<answer> 42 </answer>", "passed"),
        ("Yes", r"\boxed{\text{yes}}", "passed"),
        (r"\frac{1}{3}", r"\boxed{0.333333}", "passed"),
        ("4", r"Fill in $\boxed{\phantom{2}}$. It is \boxed{4}.", "passed"),
        ("18", "#### Step 2\nAnswer: she has 18 in all.\n\\boxed{18}", "passed"),
        ("1, 2", r"The roots are \boxed{2} and \boxed{1}.", "passed"),
        ("2x", r"\boxed{x + x}, that is \boxed{2x}", "passed"),
        ("3", r"<think>\boxed{2}</think>\boxed{3}", "passed"),
        ("18", "#### 18 eggs", "passed"),
        ("18", "Final Answer: The final answer is $18$. I hope it is correct.", "passed"),
        ("18", r"\boxed{\$18.00}", "passed"),
        (r"30^\circ", "Answer: 30°", "passed"),
        (r"2\sqrt{3}", r"\boxed{\sqrt{12} \text{ cm}^2}", "passed"),
        ("25", r"\boxed{25\%}", "passed"),
        (r"25\%", r"\boxed{0.25}", "passed"),
        ("10^{-8}", r"\boxed{0.00000001}", "passed"),
        ("10^{-8}", r"\boxed{0.0}", "wrong"),
        (r"\frac{1}{2^{99}}", r"\boxed{\frac{1}{2^{98}}}", "wrong"),
        ("18", r"\boxed{18 \text{ or 17}}", "wrong"),
        ("A", r"\boxed{A \text{ or B}}", "wrong"),
        ("18", r"\boxed{18\text{ million}}", "wrong"),
        ("2", r"\boxed{2t}", "wrong"),
        (r"n \text{ is even}", r"\boxed{n \text{ is odd}}", "wrong"),
        (r"5 \text{ p.m.}", r"\boxed{5 \text{ a.m.}}", "wrong"),
        ("42", r"\boxed{41}", "wrong"),
        ("1000000000", r"\boxed{1000000001}", "wrong"),
        ("0.0000001", r"\boxed{0}", "wrong"),
        ("3", r"It is \boxed{1} or \boxed{2} or \boxed{3}.", "wrong"),
        ("2x", r"\boxed{3x} or \boxed{2x}", "wrong"),
        ("3", r"\boxed{2, 3}", "wrong"),
        ("3", "\\boxed{3}\nAnswer: 4", "wrong"),
        ("3", "#### 4\n#### 3", "wrong"),
        ("3", "\\boxed{" + "1+" * 2000 + "1}", "wrong"),
        ("3", r"<think>Perhaps \boxed{3}, but", "no_answer"),
        ("3", r"\boxed{3", "no_answer"),
        ("3", "3", "no_answer"),
    ],
    ids=lambda value: value[:40],
)
def test_verdicts(label, reply, status, scorer):
    result = scorer.run(MathsTask(answer=label), reply)
    assert (result.status, result.score) == (status, status == "passed")


def test_only_algebra_needs_the_sandbox(scorer):
    results = scorer.run_batch(MathsTask(answer="4"), [r"\boxed{5}", r"\boxed{2^2}"]).results
    assert [result.isolation is None for result in results] == [True, False]


def test_answers_that_hang_cost_no_other_thread_its_verdict(scorer):
    handler = signal.getsignal(signal.SIGALRM)

    def status(n):
        reply = TOWER if n % 50 == 7 else f"\\boxed{{x + {n - 1 + n % 2}x}}"
        return scorer.run(
            MathsTask(answer=f"{n}x" if n % 50 != 7 else "3", timeout=1), reply
        ).status

    with ThreadPoolExecutor(64) as threads:
        statuses = list(threads.map(status, range(2, 130)))
    wanted = ["timeout" if n % 50 == 7 else "wrong" if n % 2 else "passed" for n in range(2, 130)]
    assert statuses == wanted
    assert signal.getsignal(signal.SIGALRM) is handler


@pytest.mark.parametrize("label", ["", " $ $", r"\boxed{}", r"\frac{1}{2", "1" * 3000, [], True])
def test_a_label_that_cannot_be_read_is_refused(label):
    with pytest.raises(InvalidTask, match="answer"):
        environment_from_row({"problem": "Work it out.", "answer": label})


def verl_row(source, label):
    prompt = [{"role": "user", "content": "Work it out."}]
    return {"data_source": source, "prompt": prompt, "reward_model": {"ground_truth": label}}


@pytest.mark.parametrize(
    ("row", "label"),
    [
        ({"question": "Work it out.", "answer": "9 * 2 = <<9*2=18>>18\n#### 18"}, "18"),
        ({"problem": "Work it out.", "solution": r"So $\boxed{\frac{1}{2}}$."}, r"\frac{1}{2}"),
        ({"problem": "Work it out.", "answer": 42.0, "solution": ""}, "42"),
        ({"prompt": "Work it out.", "solution": "$0$"}, "0"),
        ({"prompt": "Work it out.", "ground_truth": r"[0, \infty)"}, r"[0, \infty)"),
        (verl_row("math_dapo", "42"), "42"),
        (verl_row("numina", "does not exist") | {"kind": "maths"}, "does not exist"),
        (verl_row("train-math-deepscaler", '["15625"]'), "15625"),
        (verl_row("mine", "[1, 2]"), "[1, 2]"),
    ],
)
def test_rows_load_as_they_are(row, label):
    env = environment_from_row(row)
    assert (env.kind, env.label, env.task) == ("maths", label, "Work it out.")
    assert env.prompt.endswith(r"\boxed{}.") and Environment.from_json(env.to_json()) == env


def test_a_row_of_code_is_not_taken_for_maths():
    row = {"problem": "Add.", "solution": "def add(a, b):\n    return a + b"}
    assert environment_from_row(row | {"tests": ADD_TESTS}).kind == "asserts"
    with pytest.raises(InvalidTask):
        environment_from_row(row)


def test_a_label_is_not_taken_for_an_id():
    lookup = RewardFunction({"42": ADD}).lookup
    assert lookup.find_label("42", {"data_source": "mbpp"}).task.kind == "asserts"
    assert lookup.find_label("42", {"data_source": "openai/gsm8k"}).task.kind == "maths"
    routed = RewardFunction(routes={"mbpp": {"env": {"42": ADD}}, "gsm8k": {}}).lookup
    assert routed.find_label("42", {"data_source": "gsm8k"}).task.kind == "maths"
    assert routed.find_label("42", {"data_source": "mbpp"}).task.kind == "asserts"
    assert isinstance(lookup.find_label("43").task, InvalidTask)
    assert RewardFunction().lookup.find_label("42").task.kind == "maths"
    assert isinstance(RewardFunction().lookup.find_label("coin_chnage").task, InvalidTask)


def test_real_replies_get_their_known_verdicts(scorer):
    path = Path(os.environ.get("REWARDBOX_TEST_DATA", ""), "math_replies.jsonl.gz")
    if not path.exists():
        pytest.skip("$REWARDBOX_TEST_DATA does not hold the replies")
    tasks = load_tasks(path)
    for task_id, env in tasks.items():
        row = tasks.row(task_id)
        assert scorer.run_batch(env, row["replies"]).scores == row["labels"], task_id


PIECES = [
    r"\boxed{",
    "{",
    "}",
    "\\",
    "$",
    "####",
    "Answer:",
    "<answer>",
    "</answer>",
    "\n",
    "1",
    "x",
]
BALANCED = st.recursive(
    st.text("x1+ ", max_size=4), lambda inner: st.builds("{}{{{}}}".format, inner, inner)
)


@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_any_text_gives_distinct_answers_of_one_line(text):
    answers = final_answers(text)
    assert len(set(answers)) == len(answers)
    assert all(answer and "\n" not in answer for answer in answers)


@given(st.lists(BALANCED, max_size=4))
def test_boxes_are_read_back(contents):
    text = " and ".join(f"\\boxed{{{content}}}" for content in contents)
    assert boxes(text) == contents
    assert set(final_answers(text)) == set(map(bare, contents)) - {""}


@given(st.integers(0, 10**30), st.integers(1, 99), st.integers(0, 99))
def test_plain_numbers_are_compared_exactly(top, bottom, other):
    is_equal = Fraction(top, bottom) == other
    assert compare(f"\\frac{{{top}}}{{{bottom}}}", str(other)) is is_equal
    assert compare(f"{top}/{bottom}", f"{2 * top}/{2 * bottom}")


@pytest.mark.parametrize(
    ("problem", "is_asked"),
    [
        ("#### Problem 3\nAdd 1 and 2.", True),
        (r"What is $1 + \boxed{\phantom{0}} = \boxed{4}$?", True),
        ("Add 1 and 2.\nAnswer: ", True),
        (r"Add 1 and 2, and put it in \boxed{}.", False),
        ('Add 1 and 2. Output the final answer after "####".', False),
        ("End with a line of the form Answer: $Answer. Add 1 and 2.", False),
    ],
)
def test_a_problems_own_marks_do_not_stand_for_the_request(problem, is_asked):
    assert (MathsTask(task=problem, answer="3").prompt != problem) == is_asked
