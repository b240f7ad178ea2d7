"""Our parsers as functions of bytes. Each raises only if it has found a fault."""

import contextlib
import datetime
import decimal
import json
import tempfile
from collections import Counter, deque
from pathlib import Path
from typing import NamedTuple

import numpy

from rewardbox import extract_answer, load_environment
from rewardbox.files.tables import read_lines
from rewardbox_envs.launch_config import LaunchConfigTask
from rewardbox_envs.patch import PatchTask
from rewardbox_envs.python.proxy import values
from rewardbox_envs.python.proxy.codec import Exchange, Malformed
from rewardbox_envs.python.proxy.objects import AnswerObjects, JudgeObjects
from rewardbox_server.messages import METHODS, ServerError, as_problem
from rewardbox_server.service import _parse
from rewardbox_server.transports import frames
from support import ADD, block, stdio_task

CODE = [ADD, ADD.replace(starter="def add(a, b):\n"), stdio_task(("1", "1"))]
WORKSPACE = load_environment("file_organizer")
PATCHES = [
    PatchTask(before_code="a = 1\nb = 2\n", after_code="a = 3\nb = 2\n", metric="tokens"),
    *(
        PatchTask(
            before_code={"x.py": "a = 1\n", "d/y.py": "b\n"}, after_code={"x.py": ""}, metric=m
        )
        for m in ("lines", "swe_rl", "blend")
    ),
]
SWEEP = [{"config": {"num_warps": 2**n}, "latency": n or None} for n in range(3)]
CONFIGS = [
    LaunchConfigTask(best_config={"BLOCK_SIZE_M": 16, "num_warps": 4}),
    LaunchConfigTask(sweep=SWEEP),
]


class Target(NamedTuple):
    run: object
    seeds: list
    words: list


def as_text(data):
    return data.decode(errors="surrogateescape")


def gone(*_):
    raise EOFError


def codec(data):
    with contextlib.suppress(Malformed):
        value = Exchange(JudgeObjects(gone, {})).decode(data)
        if type(value) is type:
            assert issubclass(value, BaseException) or values.type_name(value) in values.TYPES
        assert type(value).__name__ not in ("module", "function", "builtin_function_or_method")


def extractor(data):
    for env in CODE:
        answer = extract_answer(as_text(data), env)
        assert answer is None or answer.strip()
    WORKSPACE.read_action(as_text(data), safe_mode=len(data) % 2)


def judge_all(tasks, data, lowest):
    for env in tasks:
        if answer := extract_answer(as_text(data), env):
            result = env.judge(answer)
            assert lowest <= json.loads(result.model_dump_json())["score"] <= 1


def server_frame(data):
    try:
        request = frames.unpack(data)
        _parse(str(request.get("method")), request.get("body", {}))
    except ServerError as error:
        frames.pack(error=as_problem(error))


def table(data):
    for suffix in (".jsonl", ".csv"):
        with tempfile.NamedTemporaryFile(suffix=suffix, buffering=0) as file:
            file.write(data)
            try:
                assert all(isinstance(line.row, dict) for line in read_lines(Path(file.name)))
            except ValueError as error:
                assert file.name in str(error)


VALUES = [
    [1, (2.5, None), {"a": {3}}, b"x", 1 << 300, range(3), int],
    [deque([1], 2), Counter("ab"), decimal.Decimal(1), datetime.datetime(2000, 1, 1)],
    [numpy.eye(2), numpy.float32(1), numpy.array([None]), numpy.dtype("i1")],
    [KeyError("a"), type("Own", (ValueError,), {})(1), iter([]), len],
]
BODY = {"model_output": "x", "outputs": ["x"], "answers": [["a", "b"]], "environment": {"a": [1]}}
MARKUP = '<think> </think> <answer> </answer> ``` ```python ~~~ <|im_end|> [PYTHON] def class """'
TARGETS = {
    "codec": Target(
        codec,
        [Exchange(AnswerObjects(gone, {})).encode(v) for group in VALUES for v in [group, *group]],
        [
            f'"{tag}"'
            for tag in [*values.TYPES, "ref", "type", "instance", "yours", "member", "value"]
        ],
    ),
    "extractor": Target(
        extractor,
        ["<think>a</think>```python\ndef add(a, b):\n    return 1\n```", "```bash\nls\n```", "  x"],
        [*MARKUP.split(), "def add(", "import ", "print(input())", "if __name__ == '__main__':"],
    ),
    "edits": Target(
        lambda data: judge_all(PATCHES, data, -1),
        [f"### x.py\n{block('a = 1' + chr(10), 'c' + chr(10))}", *(p.true_diff() for p in PATCHES)],
        ["<<<<<<< SEARCH", "=======", ">>>>>>> REPLACE", "@@ -1,2 +1 @@", "--- a/", "/dev/null"],
    ),
    "configs": Target(
        lambda data: judge_all(CONFIGS, data, 0),
        ['{"BLOCK_SIZE_M": 16, "num_warps": 4}', "So: {'num_warps': 2, # c\n 'a': [True]}"],
        ['"num_warps"', "BLOCK_SIZE_M", '"kwargs"', "1e999", "NaN", "None", "//", "\\u", "**"],
    ),
    "frames": Target(
        server_frame,
        [frames.pack(method=m, key="k", body={k: v}) for m in METHODS for k, v in BODY.items()],
        ["task_id", "client_config", "base_url", "model", "count", "tasks", "sampling_args"],
    ),
    "tables": Target(
        table,
        [
            '{"a": 1}\r\n\n{"b": [2]}',
            '[{"a": 1},\n {}]',
            'a;b\n"1\n2";3',
            "a\tb\n1".encode("utf-16"),
        ],
        ["\ufeff", '""', "\r\n", "NaN"],
    ),
}
