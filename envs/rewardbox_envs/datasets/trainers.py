"""The rows of verl, SkyRL and NeMo Gym, which hold the tests within a column of their own."""

import reprlib
from collections.abc import Mapping
from typing import Any

from rewardbox import InvalidTask, RowFormat
from rewardbox.authoring import ForeignRow, clean_row, find_format
from rewardbox_envs.datasets import (
    code_in_cells,
    conventions,
    kernelbench,
    maths,
    shapes,
    solutions,
)
from rewardbox_envs.shared import columns
from rewardbox_envs.shared.columns import Row


def _from_ground_truth(row: Row) -> Mapping[str, Any]:
    if maths.is_label(row["ground_truth"], in_words=maths.is_said_to_be_maths(row)):
        return maths.fields_for(row, "ground_truth")
    truth = shapes.value_of(row, "ground_truth")
    if isinstance(truth, str) and code_in_cells.defines_all(truth, kernelbench.FUNCTIONS):
        return kernelbench.fields_for(truth, _with_extra_info(row).get("entry_point"))
    if shapes.is_known(truth):
        around = _with_extra_info(row) | {"ground_truth": truth}
        fields = shapes.read(around, "ground_truth", unmarked=conventions.APPS)
        script = fields.get("tests")
        if isinstance(script, str) and code_in_cells.has_test_functions(script):
            fields = conventions.KODCODE.applied_to(fields)  # trainers' pytest files come from it
        limits = columns.limits_in(row)
        reference = solutions.first_in(row, fields.get("entry_point", ""))
        return {"task": columns.problem(row), "reference": reference, **fields, **limits}
    if maths.is_label(truth, in_words=True):
        raise ForeignRow(
            f"ground_truth: {reprlib.repr(truth)} is neither tests nor a formula. If the row is a "
            "maths problem, set its field `kind` to maths. --set kind=maths does so in all rows."
        )
    if not isinstance(truth, dict):
        raise ForeignRow(f"ground_truth: expected an object that holds tests, not {truth!r:.40}")
    truth = clean_row(truth)
    if layout := find_format(truth):  # a stored task, or a whole row of another dataset
        return layout.fields(truth)
    raise InvalidTask(
        "ground_truth: expected `inputs` and `outputs`, `assert_case`, `functional`, `pytest` or a "
        f"task, and found {', '.join(truth) or 'nothing':.200}"
    )


def _with_extra_info(row: Row) -> dict[str, Any]:
    extra = shapes.value_of(row, "extra_info")
    return {**(clean_row(extra) if isinstance(extra, dict) else {}), **row}


def _within(column: str) -> RowFormat:
    def fields(row: Row) -> Mapping[str, Any]:
        merged = {**row, **columns.record(row, column, "`ground_truth`")}
        if "ground_truth" not in merged:
            raise InvalidTask(f"{column}: expected an object with `ground_truth`")
        return _from_ground_truth(merged)

    return RowFormat((column,), fields)


def _nemo_gym(row: Row) -> Mapping[str, Any]:
    metadata = clean_row(columns.record(row, "verifier_metadata", "`unit_tests`"))
    if "unit_tests" not in metadata:
        raise InvalidTask("verifier_metadata: it has no `unit_tests`, so this is no coding task")
    request = columns.record(row, "responses_create_params", "`input`")
    said = {"language": row.get("language")}
    task = columns.text(request, "input") or columns.problem(row)
    return {"task": task, **shapes.read(said | metadata, "unit_tests", conventions.LIVECODEBENCH)}


GROUND_TRUTH = RowFormat(("ground_truth",), _from_ground_truth)
REWARD_MODEL = _within("reward_model")
REWARD_SPEC = _within("reward_spec")
NEMO_GYM = RowFormat(("verifier_metadata",), _nemo_gym)
