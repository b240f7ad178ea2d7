"""Our cases, as a deepgym verifier that keeps the answer in its sandbox."""

import json
from pathlib import Path

from deepgym_solution import load_solution


def verify(solution_path: str, test_cases_path: str) -> float:
    function = load_solution(solution_path).coin_change
    cases = json.loads(Path(test_cases_path).read_text())
    return all(function(*case["args"]) == case["expected"] for case in cases)
