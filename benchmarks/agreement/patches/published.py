"""Patches that models wrote for SWE-bench, with their published verdicts, from public clones."""

import json
import subprocess
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from benchmarks.agreement.known_answers import clone_of

AIDER, MOATLESS = "paul-gauthier/aider-swe-bench", "aorwall/moatless-tools"
AIDER_RUN = "HEAD:predictions/multi-models--gpt-4o--openrouter-anthropic-claude-3-opus"
_ROVER, _DOCKER = "AutoCodeRoverSG/auto-code-rover", "aorwall/SWE-bench-docker"
# Each run's repository, folder, predictions and report.
_GRADED_RUNS = [
    *(
        (
            _ROVER,
            f"results/acr-{run}",
            "predictions_for_swebench.json",
            "new_eval_results/report.json",
        )
        for run in ("run-1", "run-2", "run-3", "val-only", "val-sbfl")
    ),
    *(
        (_ROVER, f"results/swe-agent-results/cost_2_{run}", "all_preds.jsonl", "final_report.json")
        for run in "123"
    ),
    (_DOCKER, "evaluations/20240402_sweagent_gpt4", "predictions.jsonl", "report.json"),
]

Split = Literal["lite", "verified"]
# Later commits change these files' form.
_EVALUATIONS: dict[Split, str] = {
    "lite": "f188761f0519:moatless/benchmark/swebench_lite_all_evaluations.json",
    "verified": "9c331066a517:moatless/benchmark/swebench_verified_all_evaluations.json",
}


class Issue(NamedTuple):
    instance_id: str
    repo: str
    base_commit: str
    problem_statement: str
    golden_patch: str


class Published(NamedTuple):
    """`source` is the name of the system's run."""

    instance_id: str
    source: str
    patch: str
    resolved: bool


def stored(repository: str, place: str) -> bytes | None:
    """What a clone holds at `commit:path`, or `None` if the clone or the file is absent."""
    command = ["git", "-C", str(clone_of(repository)), "cat-file", "blob", place]
    shown = subprocess.run(command, capture_output=True, check=False)
    return shown.stdout if shown.returncode == 0 else None


def issues(split: Split) -> dict[str, Issue]:
    found = (Issue(*(row[name] for name in Issue._fields)) for row in _evaluations(split))
    return {issue.instance_id: issue for issue in found}


def published_patches() -> Iterator[Published]:
    """Each distinct patch for an issue of Lite or Verified. Only Aider's include failures."""
    seen = set()
    for found in (*_of_aider(), *_of_others()):
        if found.patch.strip() and (found.instance_id, found.patch) not in seen:
            seen.add((found.instance_id, found.patch))
            yield found


def graded_runs() -> Iterator[Published]:
    """AutoCodeRover's and SWE-agent's patches, failures too, that their harness could apply."""
    for repository, folder, *names in _GRADED_RUNS:
        predictions, report = (stored(repository, f"HEAD:{folder}/{name}") for name in names)
        if not (predictions and report):
            continue
        verdicts = json.loads(report)
        is_one_list = names[0].endswith(".json")
        for row in (
            json.loads(predictions) if is_one_list else map(json.loads, predictions.splitlines())
        ):
            name, patch = row["instance_id"], row.get("model_patch") or ""
            if patch.strip() and name in verdicts["resolved"] + verdicts.get("applied", [name]):
                yield Published(name, folder, patch, name in verdicts["resolved"])


def _of_aider() -> Iterator[Published]:
    results = stored(AIDER, f"{AIDER_RUN}/results.json")
    predictions = stored(AIDER, f"{AIDER_RUN}/all_preds.jsonl")
    if results and predictions:
        resolved = set(json.loads(results)["resolved"])
        for row in map(json.loads, predictions.splitlines()):
            name = row["instance_id"]
            yield Published(name, "aider", row["model_patch"] or "", name in resolved)


def _of_others() -> Iterator[Published]:
    for split in _EVALUATIONS:
        for row in _evaluations(split):
            for run in row["resolved_by"]:
                yield Published(row["instance_id"], run["name"], run["patch"] or "", True)


def _evaluations(split: Split) -> list[dict[str, Any]]:
    rows: list[dict[str, Any]] = json.loads(stored(MOATLESS, _EVALUATIONS[split]) or "[]")
    return rows
