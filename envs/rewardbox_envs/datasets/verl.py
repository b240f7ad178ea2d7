"""verl's datasets, whose `ground_truth` holds the tests in one of several shapes."""

from collections.abc import Mapping
from typing import Any

from rewardbox import InvalidTask, RowFormat
from rewardbox.authoring import clean_row, find_format
from rewardbox_envs.datasets import apps, columns


def _from_ground_truth(row: Mapping[str, Any]) -> Mapping[str, Any]:
    truth = columns.nested(row, "ground_truth")
    if isinstance(truth, list):
        truth = {"assert_case": truth}
    if not isinstance(truth, dict):
        raise InvalidTask(f"ground_truth: expected an object that holds tests, not {truth!r:.40}")
    truth = clean_row(truth)
    if tests := columns.strings(truth, "assert_case") or columns.text(truth, "functional"):
        return {
            "kind": "asserts",
            "task": columns.text(row, "prompt"),
            "tests": tests,
            "leetcode_names": "Solution" in str(tests),
        }
    if "inputs" in truth or "outputs" in truth:
        return apps.FORMAT.fields({**row, "input_output": truth})
    if layout := find_format(truth):  # a stored task, or a whole row of another dataset
        return layout.fields(truth)
    raise InvalidTask(
        "ground_truth: expected `inputs` and `outputs`, `assert_case`, `functional` or a task, "
        f"and found {', '.join(truth) or 'nothing':.200}"
    )


def _from_reward_model(row: Mapping[str, Any]) -> Mapping[str, Any]:
    return _from_ground_truth({**row, **columns.nested(row, "reward_model")})


GROUND_TRUTH = RowFormat(("ground_truth",), _from_ground_truth)
REWARD_MODEL = RowFormat(("reward_model",), _from_reward_model)
