"""Only what a model said, outside its reasoning and its tools, can be its answer."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rewardbox import Scorer, environment_from_row, extract_answer
from rewardbox.authoring import answer_of
from rewardbox_envs.patch import PatchTask, apply_edits
from support import ADD, RIGHT, WRONG, block

GOOD, BAD = f"```python\n{RIGHT}```", f"```python\n{WRONG}```"

REASONING = {
    "Qwen and DeepSeek": ("<think>\n", "\n</think>\n\n"),
    "Seed": ("<seed:think>", "</seed:think>"),
    "MiniMax": ("<mm:think>", "</mm:think>"),
    "Gemma": ("<|channel>thought\n", "<channel|>"),
    "Kimi-VL": ("\u25c1think\u25b7", "\u25c1/think\u25b7"),
    "Mistral": ("[THINK]", "[/THINK]"),
    "gpt-oss": (
        "<|channel|>analysis<|message|>",
        "<|end|><|start|>assistant<|channel|>final<|message|>",
    ),
    "gpt-oss, stripped": ("analysis", "assistantfinal"),
}
TOOLS = {
    "Qwen": "<tool_call>\n{}\n</tool_call><|im_end|>\n<|im_start|>user\n<tool_response>\n%s\n"
    "</tool_response><|im_end|>\n<|im_start|>assistant\n",
    "Qwen, stripped": "<tool_call>\n{}\n</tool_call>\nuser\n<tool_response>\n%s\n"
    "</tool_response>\nassistant\n",
    "in the call": "<tool_call>\n<function=run>\n%s\n</function>\n</tool_call>\n",
    "Gemma": "<|tool_call>call:f{}<tool_call|><|tool_response>\n%s\n<tool_response|>",
    "Seed": "<seed:tool_call>f</seed:tool_call><seed:eos><seed:bos>tool\n%s<seed:eos>"
    "<seed:bos>assistant\n",
    "Kimi": "<|tool_calls_section_begin|><|tool_call_begin|>f:0<|tool_call_argument_begin|>{}"
    "<|tool_call_end|><|tool_calls_section_end|><|im_end|><|im_system|>tool<|im_middle|>"
    "## Return of f:0\n%s<|im_end|><|im_assistant|>assistant<|im_middle|>",
    "GLM": "<tool_call>f</tool_call><|observation|>\n<tool_response>\n%s\n</tool_response>"
    "<|assistant|>\n",
    "Seed, stripped": "<seed:tool_call>f</seed:tool_call>tool\n%sassistant\n",
    "MiniMax": "<minimax:tool_call>f</minimax:tool_call>[e~[\n]~b]tool\n<response>\n%s\n"
    "</response>[e~[\n]~b]ai\n",
    "MiniMax, stripped": "<minimax:tool_call>f</minimax:tool_call>\ntool\n<response>\n%s\n"
    "</response>\nai\n",
    "DeepSeek": "<!tool_calls_begin!>f<!tool_calls_end!><!end_of_sentence!><!tool_output_begin!>"
    "%s<!tool_output_end!>".replace("!", "\uff5c").replace("_", "\u2581"),
    "gpt-oss, stripped": "assistantcommentary to=functions.f json{}functions.f to=assistant"
    "commentary\n%s\nassistantfinal",
    "a user's turn, stripped": "\nuser\nTry this:\n%s\nassistant\n",
}


@pytest.mark.parametrize("family", REASONING)
@pytest.mark.parametrize("answer", [RIGHT, GOOD, f"```\n{RIGHT}```"])
def test_the_answer_follows_the_reasoning(family, answer):
    opens, closes = REASONING[family]
    assert extract_answer(f"{opens}Say:\n{BAD}\nNo.{closes}{answer}", ADD) == RIGHT


@pytest.mark.parametrize("family", REASONING)
def test_a_draft_in_reasoning_is_no_answer(family):
    opens, closes = REASONING[family]
    assert extract_answer(f"{opens}Say:\n{GOOD}\nOr else", ADD) is None
    assert extract_answer(f"{opens}Say:\n{GOOD}\nNo.{closes}I give up.", ADD) is None


@pytest.mark.parametrize(
    "draft", ["# up to </think>\n", "x = '</think>'\n", 'x = """\n</think>\n"""\n']
)
def test_a_mark_in_a_draft_does_not_close_the_reasoning(draft):
    assert extract_answer(f"<think>\n```python\n{draft}```\nOr:\n{GOOD}\nBut", ADD) is None


@pytest.mark.parametrize("draft", ["```\nx", '```python\nx = """', "<<<<<<< SEARCH\nx", "@@\n+x"])
def test_a_draft_that_is_left_open_does_not_hide_the_end_of_the_reasoning(draft):
    code = f'"""Adds."""\n{RIGHT}'
    assert extract_answer(f"<think>\n{draft}</think>\n```\n{code}```", ADD) == code


@pytest.mark.parametrize("family", TOOLS)
def test_a_tool_never_gives_the_answer(family):
    exchange = TOOLS[family]
    assert extract_answer(f"Let me look.\n{exchange % GOOD}No luck.", ADD) is None
    assert extract_answer(f"{GOOD}\n{exchange % BAD}It stands.", ADD) == RIGHT
    assert extract_answer(f"{BAD}\n{exchange % BAD}{RIGHT}", ADD) == RIGHT


@pytest.mark.parametrize("mark", ["</think>", "<think>", "<|im_end|>", "</s>", "<tool_response>"])
@pytest.mark.parametrize(
    "prose", ["It cuts at `%s`.", 'It cuts at "%s".', "The %s tag is cut.", "A **%s** tag"]
)
def test_prose_may_name_a_mark(mark, prose):
    assert extract_answer(f"{prose % mark}\n{GOOD}\n{prose % mark}", ADD) == RIGHT


@pytest.mark.parametrize("start", ["analysis = 1\n", "final_sum = 0\n", "final = 0\n"])
def test_code_may_start_with_the_name_of_a_channel(start):
    assert extract_answer(start + RIGHT, ADD) == start + RIGHT


def test_a_chat_gives_its_last_message_with_a_whole_answer():
    def chat(*texts):
        return [{"role": "assistant", "content": text} for text in texts]

    usage = "```python\nprint(add(1, 2))\n```"
    assert answer_of(chat(BAD, GOOD, "Yes.", usage), ADD.extract) == RIGHT
    assert answer_of(chat(GOOD, BAD), ADD.extract) == WRONG


def test_a_part_that_holds_reasoning_is_not_text():
    message = {"content": [{"type": "reasoning", "text": GOOD}, {"type": "text", "text": "Hm."}]}
    assert answer_of(message, ADD.extract) is None


MARKS = [mark.strip() for pair in REASONING.values() for mark in pair]
MARKS += ["<|im_end|>", "</s>", "<answer>", "</answer>", "<tool_call>", "<tool_response>", "user"]
MARKS += ["```", "```python", "~~~", "<<<<<<< SEARCH", ">>>>>>> REPLACE", "@@", "<|endoftext|>"]
WORDS = [" ", "#", "'", '"', "`", "...", "input()", "def add(a, b):", "x", "(", "'''"]
line = st.lists(st.sampled_from(MARKS + WORDS), max_size=5).map("".join)
lines = st.lists(line, max_size=4).map("\n".join)

PROSE = ["It's a sum.", "Use `</think>` and `<|im_end|>`.", "a = 2k + 1", "$a < b$", '5" long']
PROSE += ["```\nb = 3, K = 2\n```", "```text\n</think>\n```", "```python\nimport absent\n```"]
PROSE += ["```python\nprint(add(1, 2))\n```", "```python\ndef add(a, b): ...\n```", "## Why", ""]
prose = st.lists(st.sampled_from(PROSE), max_size=4).map("\n".join)
thoughts = st.lists(st.sampled_from([*PROSE, BAD, "```python\nx = (", "'''", block("a\n", "z\n")]))


@st.composite
def around(draw, answer):
    reasoning = ""
    if family := draw(st.sampled_from([None, *REASONING])):
        opens, closes = REASONING[family]
        reasoning = "\n".join([f"{opens}Well.", *draw(thoughts), f"So.{closes}"])
    ending = draw(st.sampled_from(["", "<|im_end|>"]))
    return f"{reasoning}{draw(prose)}\n{answer}\n\n{draw(prose)}{ending}"


@given(st.data(), line, lines, lines, st.sampled_from(["python", ""]))
def test_a_fenced_answer_is_found_whatever_it_holds_and_whatever_is_around_it(
    data, comment, short, long, language
):
    escaped = long.replace('"', '\\"')
    code = f'# {comment}\ndef add(a, b):\n    """{escaped}"""\n    t = {short!r}  # {comment}\n'
    code += "    return a + b\n"
    compile(code, "answer", "exec")
    assert extract_answer(data.draw(around(f"```{language}\n{code}```")), ADD) == code


@given(st.data(), line, lines, st.booleans(), st.sampled_from(["{}", "```\n{}```"]))
def test_a_true_edit_applies_whatever_it_holds_and_whatever_is_around_it(
    data, comment, long, as_diff, fence
):
    before = f"a = 1  # {comment}\n"
    # In a block, a line that starts with one of its own markers is that marker.
    text = long if as_diff else long.replace("<<<<<<<", "a <<<<<<<").replace(">>>>>>>", "a >>>>>>>")
    after = f'a = 2  # {comment}\nb = """\n{text}\n"""\n'
    task = PatchTask(before_code=before, after_code=after, path="a.py")
    edit = task.true_diff() if as_diff else block(before, after)
    assert apply_edits(before, data.draw(around(fence.format(edit)))) == after


@pytest.mark.parametrize(
    "start",
    [
        "<think>Add them. </think> here is the code:",
        "<think>\nThe # of args is two. </think>",
        "<think>\nadd\n# Done </think>",
        "<think>Return the users' sum.</think>Here is the users' sum:",
        f"analysisCount them.\n{BAD}\nCount # of items. assistantfinal",
    ],
)
def test_the_only_closing_mark_is_the_real_one(start):
    assert extract_answer(f"{start}\n{GOOD}", ADD) == RIGHT


@pytest.mark.parametrize("cited", ["`</think>`", '"</think>"', "'</think>'"])
def test_a_cited_mark_never_closes_the_reasoning(cited):
    assert extract_answer(f"<think>I end with {cited} later.\n{GOOD}\nBut", ADD) is None


def test_a_repeat_that_is_cut_off_gives_way_to_an_earlier_message():
    cut = "```python\ndef add(a, b):\n    c = a\n    c += b"
    chat = [{"role": "assistant", "content": text} for text in (GOOD, cut)]
    assert answer_of(chat, ADD.extract) == RIGHT
    assert answer_of(cut, ADD.extract).startswith("def add")


def test_a_heading_named_analysis_opens_no_reasoning():
    assert extract_answer(f"analysis\nAdd them.\n{GOOD}", ADD) == RIGHT
    assert extract_answer(f"analysis\n{BAD}\nNo.assistantfinal{GOOD}", ADD) == RIGHT


def test_glms_box_holds_the_answer():
    box = "<|begin_of_box|>{}<|end_of_box|>".format
    assert extract_answer(f"<answer>{box(GOOD)}\nNot\n{BAD}</answer>", ADD) == RIGHT
    task = environment_from_row({"problem": "Which?", "answer": "23"})
    replies = [f"<answer>It is {box(23)}.</answer>", f"{box(22)} or {box(23)}"]
    assert Scorer().run_batch(task, replies).scores == [1, 0]
