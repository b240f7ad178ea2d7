import pytest
from hypothesis import given
from hypothesis import strategies as st

from rewardbox import Scorer, environment_from_row, extract_answer
from rewardbox_envs.code import AssertTask
from support import ADD, RIGHT, ROOT_ROW, WRONG, stdio_task

ROOT = environment_from_row(ROOT_ROW)


def fenced(code, language="python"):
    return f"```{language}\n{code}```"


GOOD, BAD = fenced(RIGHT), fenced(WRONG)

FINDS_THE_RIGHT_CODE = {
    "bare": RIGHT,
    "in prose": f"Sure.\n{GOOD}\nDone.",
    "bare in prose": f"Here is the code:\n\n{RIGHT}\nThis adds them.",
    "a space from the tokenizer": " " + RIGHT,
    "draft in reasoning": f"<think>{BAD}</think>\n{RIGHT}",
    "reasoning opened by the template": f"{BAD}\nno, that's wrong</think>\n{GOOD}",
    "apostrophes around the tag": f"{BAD}\nit's wrong</think>Here's the fix\n{RIGHT}",
    "two reasoning sections": f"<think>a</think>{BAD}<think>b</think>{GOOD}",
    "reasoning cut off afterwards": f"{GOOD}\n<think>or maybe\n{BAD}",
    "other reasoning tags": f"[THINK]{BAD}[/THINK]{RIGHT}",
    "harmony": f"<|channel|>analysis<|message|>{BAD}<|end|><|channel|>final<|message|>{GOOD}",
    "summary last": f"{GOOD}\n```\nCost: O(1)\n```",
    "usage last": f"{GOOD}\nUse it so:\n{fenced('print(add(1, 1))' + chr(10))}",
    "tests last": f"{GOOD}\n{fenced('def test_add():' + chr(10) + '    assert 0' + chr(10))}",
    "shell last": f"{GOOD}\n```bash\npython add.py\n```",
    "corrected later": f"{BAD}\nFixed:\n{GOOD}",
    "prefilled fence": f"{RIGHT}```\nThat is all.",
    "prefilled, then usage": f"{RIGHT}```\nTry:\n```python\nadd(1, 2)\n```",
    "unclosed": f"```python\n{RIGHT}",
    "left open, then another": f"```python\n{WRONG}{GOOD}",
    "no language": f"Here:\n{fenced(RIGHT, '')}",
    "py": fenced(RIGHT, "py"),
    "attributes": fenced(RIGHT, "Python3 name=a.py"),
    "crlf": GOOD.replace("\n", "\r\n"),
    "tildes": f"~~~python\n{RIGHT}~~~",
    "longer fence": f"````python\n{RIGHT}````",
    "opens after prose": f"Like so: {GOOD}",
    "closes on the code's line": f"```python\n{RIGHT.rstrip()}```",
    "one line": "```python def add(a, b): return a + b```",
    "in a list": "1. Code:\n   ```python\n   def add(a, b):\n       return a + b\n   ```",
    "answer tags": f"{BAD}\n<answer>\n{RIGHT}</answer>",
    "answer tags around prose": f"{GOOD}\n<answer>see above</answer>",
    "end token": f"{GOOD}<|im_end|>",
    "text after the end token": f"{RIGHT}<|endoftext|>{BAD}",
    "fence in a docstring": fenced(
        'def add(a, b):\n    """\n```\nadd(1, 2)\n```\n"""\n    return a + b\n'
    ),
    "tags in strings": f"{RIGHT}TAGS = ['<think>', '</think>', \"<|im_end|>\", r'a</s>', '```']",
    "imports apart": "```python\nimport operator\n```\n" + fenced("add = operator.add\n"),
    "helper apart": fenced("def add(a, b): return go(a, b)\n")
    + "\n"
    + fenced("def go(a, b): return a + b\n"),
    "prose with a keyword": f"Here is the code:\n{RIGHT}\nExplanation:\nIt adds.",
    "a session after": f"{RIGHT}\n>>> add(1, 2)\n3",
    "a second version cut short": f"{GOOD}\nOr:\n```python\ndef add(a, b):\n    return sum([a,",
    "its signature quoted": f"{GOOD}\nThe line\n```python\ndef add(a, b):\n```\ndeclares it.",
    "a constant apart": "```python\nMOD = 10**9\n```\n"
    + fenced("add = lambda a, b: (a + b) % MOD\n"),
    "a chain of helpers": "\n".join(
        map(
            fenced,
            ["def g(a): return a\n", "def h(a): return g(a)\n", RIGHT.replace("a +", "h(a) +")],
        )
    ),
    "code tags": f"<code>\n{RIGHT}</code>",
    "python tags": f"[PYTHON]\n{RIGHT}[/PYTHON]",
    "reasoning after the answer": f"<answer>\n{GOOD}</answer>\n<reasoning>\n{BAD}\n</reasoning>",
    "an end token in a comment": fenced(f"# strips </s> too\n{RIGHT}"),
    "methods alone": "def add(self, a, b): return self.go(a) + b\ndef go(self, a): return a",
    "main guard": RIGHT + "if __name__ == '__main__':\n    print(add(*map(int, input().split())))",
    "chat": [{"role": "user", "content": BAD}, {"role": "assistant", "content": GOOD}],
    "chat without a role": [{"content": RIGHT}],
    "chat in parts": [{"role": "assistant", "content": [{"type": "text", "text": GOOD}]}],
    "chat ending in a tool": [
        {"role": "assistant", "content": GOOD},
        {"role": "tool", "content": BAD},
    ],
    "one message": {"role": "assistant", "content": GOOD, "reasoning_content": BAD},
}


@pytest.mark.parametrize("name", FINDS_THE_RIGHT_CODE)
def test_finds_the_right_code(scorer, name):
    assert scorer.run(ADD, FINDS_THE_RIGHT_CODE[name]).passed


@pytest.mark.parametrize(
    "completion",
    [
        "",
        None,
        [],
        "I give up.",
        "```python\n```",
        f"<think>{GOOD}",
        f"<think>{GOOD}</think>",
        fenced("int add(int a, int b) { return a + b; }\n", "cpp"),
        [{"role": "user", "content": GOOD}],
        RIGHT + "#" * 2_000_000,
    ],
    ids=lambda completion: repr(completion)[:30],
)
def test_no_answer(scorer, completion):
    result = scorer.run(ADD, completion)
    assert (result.status, result.score, result.isolation) == ("no_answer", 0, None)


def test_the_last_answer_counts_and_not_the_best(scorer):
    assert scorer.run(ADD, f"{GOOD}\nBetter:\n{BAD}").score == 0


def test_broken_code_is_an_error_and_not_a_missing_answer(scorer):
    assert scorer.run(ADD, "def add(a, b)\n    return a + b").status == "error"


@pytest.mark.parametrize(
    "completion",
    [
        "    return math.isqrt(x)\n",
        "\n    return math.isqrt(x)\n\n\nprint(root(4))",
        "    return math.isqrt(x)\n```\nThat uses `isqrt`.",
        "    return math.isqrt(x)<|endoftext|>",
        "return math.isqrt(x)",
        "if x:\n        return math.isqrt(x)\n    return 0",
        fenced("    return math.isqrt(x)\n"),
        fenced("def root(x):\n    return math.isqrt(x)\n"),
        "from __future__ import annotations\ndef root(x: Any):\n    return math.isqrt(x)",
    ],
)
def test_a_body_continues_the_prompt_and_a_whole_function_keeps_its_imports(scorer, completion):
    assert scorer.run(ROOT, completion).passed


def test_the_prompts_stub_is_not_an_answer(scorer):
    env = AssertTask(starter='def f():\n    """Nothing."""\n', tests=["assert f() is None"])
    assert scorer.run(env, "import math").status == "error"


def test_a_continuation_is_not_searched_for_code(scorer):
    assert not scorer.run(ROOT, ' rest of the docstring.\n    """\n    return math.isqrt(x)').passed


def test_a_program_is_preferred_to_its_sample_run(scorer):
    reply = fenced("print(int(input()) + 1)\n") + "\nInput:\n```\n4\n```\n" + fenced("print(7)\n")
    assert scorer.run(stdio_task(("4", "5")), reply).passed


@pytest.mark.parametrize(
    "blocks",
    [
        ["print(int(input()) + 1)\n", "import sys\ninput = sys.stdin.readline\n"],
        ["def main():\n    print(int(input()) + 1)\n", "main()\n"],
        ["def main():\n    print(int(input()) + 1)\nmain()\n", "main()\n"],
    ],
)
def test_a_program_among_other_blocks(scorer, blocks):
    assert scorer.run(stdio_task(("4", "5")), "\nThen:\n".join(map(fenced, blocks))).passed


def test_the_extractor_can_be_replaced():
    backwards = Scorer(extractor=lambda text, env: extract_answer(text[::-1], env))
    assert backwards.run(ADD, GOOD[::-1]).passed


def test_a_failing_extractor_is_not_the_answers_fault():
    result = Scorer(extractor=lambda text, env: 1 / 0).run(ADD, RIGHT)
    assert result.status == "unscored"
    assert "ZeroDivisionError" in result.feedback


PIECES = ["```", "```python", "~~~", "\n", " ", "    ", '"""', "'", "<think>", "</think>", "#"]
PIECES += ["<answer>", "</answer>", "</s>", "def add(a, b):", "x = 1", "import os", "So it is"]
markup = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=30).map("".join)


@given(markup, st.sampled_from([ADD, ROOT, stdio_task(("", ""))]))
def test_any_text_gives_an_answer_or_none(text, env):
    answer = extract_answer(text, env)
    assert answer is None or answer.strip()


@given(markup)
def test_reasoning_never_changes_the_answer(reasoning):
    assert extract_answer(f"<think>{reasoning}\n</think>\n{GOOD}", ADD) == RIGHT


@pytest.mark.timeout(60)  # a quadratic pattern would take hours
@pytest.mark.parametrize(
    "piece", [*PIECES, "`", "a", "a ", "if ", '"\\', "\n ", "```\n", "'''\n", "a.py"]
)
def test_long_hostile_text_is_read_in_linear_time(piece):
    for text in (piece * (300_000 // len(piece)), '```\n"""' + piece * (300_000 // len(piece))):
        answer = extract_answer(text, ADD)
        assert answer is None or len(answer) <= len(text) + 2
