"""A dataset with everything that `export` must not lose."""

from support import ADD_TESTS, RIGHT


def message(role, content):
    return {"role": role, "content": content}


TOOLS = [
    {"type": "function", "function": {"name": "look", "parameters": {"at": {"type": "string"}}}},
    {"type": "function", "function": {"name": "count", "parameters": {"to": {"type": "number"}}}},
]
FEW_SHOT = [
    message("system", "In this course k is 7."),
    message("user", "What is 1k?"),
    message("assistant", "It is 7."),
]
MIX = [
    {
        "task_id": "add",
        "text": "Add.",
        "test_list": ADD_TESTS,
        "system": "Be brief.",
        "data_source": "sums",
        "level": 1,
        "tools": TOOLS,
        "label": "easy",
        "rm_type": "f1",
        "image": "python:3.12",
        "channel": "sums",
        "chat_template_kwargs": {"enable_thinking": False},
    },
    {
        # verl's own scorer knows this source, and would take the stored task for a label.
        "task_id": "twice",
        "data_source": "openai/gsm8k",
        "prompt": [*FEW_SHOT, message("user", "What is 2k?")],
        "reward_model": {"style": "rule", "ground_truth": "14"},
        "extra_info": {"split": "train", "empty": {}},
        "level": "hard",
    },
    {"task_id": "poem", "data_source": "poems", "prompt": "Write a haiku.", "rule": "three lines"},
    # Beside a `prompt`, this `solution` would make it a maths task.
    {"task_id": "riddle", "question": "How many seas?", "solution": "7", "data_source": "riddles"},
]
WITH_TRLS_NAMES = [
    MIX[0] | dict.fromkeys(["chosen", "rejected", "completion", "images", "prompts"], "theirs"),
    MIX[2] | dict.fromkeys(["chosen", "completion", "completions"], "theirs") | {"label": "short"},
]
REPLIES = [RIGHT, r"\boxed{14}", "A haiku.", r"\boxed{7}"]
