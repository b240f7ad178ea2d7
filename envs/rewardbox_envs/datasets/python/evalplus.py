"""HumanEval+ and MBPP+: as EvalPlus's own files of inputs, or with those inputs in a script."""

import ast
import contextlib
import inspect
import re
from collections.abc import Callable
from typing import Any

from rewardbox import RowFormat
from rewardbox_envs.datasets import conventions
from rewardbox_envs.datasets.python import evalplus_checkers
from rewardbox_envs.shared import columns, syntax
from rewardbox_envs.shared.columns import Row

# By entry point, as in its harness.
_SPECIAL_TASKS: dict[str, Callable[..., bool]] = {
    "find_zero": evalplus_checkers.any_root,
    "are_equivalent": evalplus_checkers.anything,
    "sum_div": evalplus_checkers.or_zero,
    "digit_distance_nums": evalplus_checkers.or_with_padded_digits,
    "surface_Area": evalplus_checkers.or_with_upright_height,
    **dict.fromkeys(
        ["check_str", "text_match_three", "text_starta_endb"], evalplus_checkers.as_truth
    ),
    **dict.fromkeys(
        """similar_elements find_char_long common_in_nested_lists extract_singly larg_nnum
        intersection_array find_dissimilar Diff""".split(),
        evalplus_checkers.as_sets,
    ),
}
_LOOP = re.compile(
    r"for i, (?:inp|\(inp, exp\)) in enumerate\((?:inputs|zip\(inputs, results\))\):\s+"
    r"assert(?:ion\((\w+)\(\*inp\), (?:exp|ref_func\(\*inp\)), ([\d.e-]+)\)| _poly\(.*)\s*\Z"
)
_LOOP_CHARACTERS = 300


def _from_inputs(row: Row) -> dict[str, Any]:
    prompt, entry_point = columns.text(row, "prompt"), columns.text(row, "entry_point").strip()
    inputs = [
        *(columns.nested(row, "base_input") or []),
        *(columns.nested(row, "plus_input") or []),
    ]
    examples = f"{prompt}\n{columns.text(row, 'assertion')}"
    likes = [] if _is_header(prompt, entry_point) else _arguments_in(examples, entry_point)
    cases = [{"args": _spelt(_restored(arguments, likes))} for arguments in inputs]
    as_sets = f"assert set({entry_point}(" in examples
    return _task(row, entry_point, cases, row.get("atol"), as_sets)


def has_its_script(row: Row) -> bool:
    """Whether `test` is the loop that EvalPlus writes, and there is a reference to time."""
    script = columns.text(row, "test")
    has_its_helper = "def assertion(" in script or "def _poly(" in script
    is_whole = has_its_helper and bool(_listed(script, "inputs"))
    has_reference = row.get("canonical_solution") or row.get("code")
    return bool(is_whole and has_reference and _LOOP.search(script[-_LOOP_CHARACTERS:]))


def from_script(row: Row) -> dict[str, Any]:
    """Each input becomes a case, and so gets a limit of its own."""
    script = columns.text(row, "test")
    loop = _LOOP.search(script[-_LOOP_CHARACTERS:])
    assert loop
    entry_point = columns.text(row, "entry_point").strip() or loop[1]
    cases = [{"args": item} for item in _items(_listed(script, "inputs"))]
    for case, expected in zip(cases, _items(_listed(script, "results")), strict=False):
        case["expected"] = expected
    return _task(row, entry_point, cases, loop[2], as_sets="out = set(out)" in script)


def _task(row: Row, entry_point: str, cases: list[Any], atol: Any, as_sets: bool) -> dict[str, Any]:
    prompt = columns.text(row, "prompt", "text")
    is_header = _is_header(prompt, entry_point)
    special = _SPECIAL_TASKS.get(entry_point, evalplus_checkers.as_sets if as_sets else None)
    fields = {
        "kind": "oracle",
        "task": "Complete this function." if is_header else prompt.strip().strip('"').strip(),
        "starter": prompt if is_header else "",
        "entry_point": entry_point,
        "reference": columns.text(row, "canonical_solution", "code"),
        "cases": cases,
        "tolerance": float(atol or 0) or 1e-6,
        "checker": _as_checker(special) if special else "",
    }
    return conventions.EVALPLUS.applied_to(fields)


def _as_checker(function: Callable[..., bool]) -> str:
    text = inspect.getsource(function).replace(function.__name__, "check")
    return f"from typing import Any\n\n\n{text}"


def _is_header(prompt: str, entry_point: str) -> bool:
    """HumanEval+ gives a header to complete. MBPP+ gives words, which may end in an example."""
    return syntax.signature(syntax.parse_leniently(prompt), entry_point) is not None


def _listed(script: str, name: str) -> str:
    found = re.search(rf"^ *+{name} = (\[.*\])$", script, re.M)
    return found[1] if found else ""


def _items(listed: str) -> list[str]:
    """The text of each item of a list that is written on one line."""
    if not listed:
        return []
    # Python refuses to parse an integer of thousands of digits, and only the places matter here.
    short = re.sub(r"\d{1000,}", lambda digits: "0".ljust(len(digits[0])), listed)
    statement: Any = syntax.parse(short, "the test script")[0]
    items, line = statement.value.elts, listed.encode()
    ends = [item.col_offset for item in items[1:]] + [len(line) - 1]
    texts = (line[item.col_offset : end] for item, end in zip(items, ends, strict=False))
    return [text.decode().rstrip(", ") for text in texts]


def _arguments_in(examples: str, entry_point: str) -> list[Any]:
    """The arguments of each assert's call, where they are literals."""
    lines = [line.strip() for line in examples.split("\n") if line.strip().startswith("assert")]
    found = []
    for node in syntax.walk(s for line in lines for s in syntax.parse_leniently(line)):
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") == entry_point:
            with contextlib.suppress(ValueError):
                found.append([ast.literal_eval(argument) for argument in node.args])
    return found


def _restored(stored: Any, likes: list[Any]) -> Any:
    """JSON has lost tuples, sets, number keys and complex numbers. The examples have not."""
    if isinstance(stored, str) and any(isinstance(like, complex) for like in likes):
        return complex(stored)
    if isinstance(stored, dict):
        dicts = [like for like in likes if isinstance(like, dict)]
        members = [member for like in dicts for member in like.values()]
        numbered = any(isinstance(key, int) for like in dicts for key in like)
        return {
            int(key) if numbered and re.fullmatch(r"-?\d+", key) else key: _restored(item, members)
            for key, item in stored.items()
        }
    likes = [like for like in likes if isinstance(like, list | tuple | set)]
    if not isinstance(stored, list) or not likes:
        return stored
    # An item takes after those in its own place, or else after any.
    rows = [list(like) for like in likes]
    members = [member for row in rows for member in row]
    members = list({type(member): member for member in reversed(members)}.values())
    return type(likes[0])(
        _restored(item, [row[place] for row in rows if place < len(row)] + members)
        for place, item in enumerate(stored)
    )


def _spelt(value: Any) -> str:
    """As `repr`, but with sets in a fixed order, and huge integers in hexadecimal."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_spelt(k)}: {_spelt(v)}" for k, v in value.items()) + "}"
    if isinstance(value, set):
        return f"set([{', '.join(sorted(map(_spelt, value)))}])"
    if isinstance(value, list):
        return f"[{', '.join(map(_spelt, value))}]"
    if isinstance(value, tuple):
        return f"({''.join(f'{_spelt(item)}, ' for item in value).rstrip()})"
    return hex(value) if isinstance(value, int) and value.bit_length() > 2000 else repr(value)


FORMAT = RowFormat(("prompt", "entry_point", "canonical_solution", "base_input"), _from_inputs)
